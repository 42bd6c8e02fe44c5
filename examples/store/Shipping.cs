namespace Store;

/// <summary>Problem: a pool thread is blocked on async work, so a burst of requests starves the pool.</summary>
static class Shipping
{
    public static int Estimate(int order)
    {
        var days = AskCarrierAsync(order).Result; // slow: sync over async
        return days + 1;
    }

    static async Task<int> AskCarrierAsync(int order)
    {
        await Task.Delay(300);
        return order % 5;
    }
}
