using System.Text.RegularExpressions;

namespace Store;

/// <summary>Problem: a regex backtracks, in a helper that runs after an await.</summary>
static class Search
{
    static readonly Regex Words = new(@"^(\w+\s?)*$");

    public static async Task<string> FindAsync()
    {
        var isValid = await Validation.CheckAsync(Words, "red woollen socks now!");
        return isValid ? "no results" : "letters only, please";
    }
}

static class Validation
{
    public static async Task<bool> CheckAsync(Regex rule, string text)
    {
        await Task.Delay(1);
        return rule.IsMatch(text); // slow: regex
    }
}
