namespace Store;

/// <summary>Problem: of two calls to another service, one takes 2 ms and the other 200.</summary>
sealed class Checkout(HttpClient pricing)
{
    public async Task<int> TotalAsync(int cart)
    {
        var tax = await pricing.GetFromJsonAsync<int>($"/tax/{cart}");
        var price = await pricing.GetFromJsonAsync<int>($"/quote?cart={cart}&key=pricing-api-key"); // slow: downstream
        return price + tax;
    }
}
