namespace Store;

/// <summary>Problem: a pool thread is blocked on async work, so a burst of requests starves the pool.</summary>
static class Shipping
{
    const int UsualDays = 3;

    public static int Estimate(int order)
    {
        try
        {
            return 1 + AskCarrierAsync(order).Result; // slow: sync over async
        }
        catch (AggregateException)
        {
            return UsualDays;
        }
    }

    static async Task<int> AskCarrierAsync(int order)
    {
        await Task.Delay(300);
        return order % 5;
    }
}
