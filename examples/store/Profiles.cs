namespace Store;

/// <summary>Problem: one request in a thousand has to renew a token, which the average hides.</summary>
sealed class Profiles
{
    const int UsesOfToken = 1000;
    int uses;

    public async Task<string> GetAsync(int user)
    {
        if (Interlocked.Increment(ref uses) % UsesOfToken == 0)
            await RenewTokenAsync();
        return $"user {user}";
    }

    static async Task RenewTokenAsync()
    {
        await Task.Delay(1500); // slow: one in a thousand
    }
}
