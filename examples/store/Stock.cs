using System.Security.Cryptography;

namespace Store;

/// <summary>Problem: slow work is done under a lock that every request needs.</summary>
sealed class Stock
{
    readonly object gate = new();
    byte[] audit = new byte[32];

    public string Reserve(int item)
    {
        lock (gate) // slow: lock convoy
        {
            SignAuditLog(item);
            return "reserved";
        }
    }

    void SignAuditLog(int item)
    {
        audit = Rfc2898DeriveBytes.Pbkdf2(audit, BitConverter.GetBytes(item), 30_000, HashAlgorithmName.SHA256, 32); // slow: lock holder
    }
}
