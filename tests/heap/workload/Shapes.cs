using System.Runtime.CompilerServices;

namespace Known;

// On a 64-bit runtime an object takes 16 bytes plus its fields, and an array 24 plus its elements.
record Link(object? Next); // 24
record Parent(Shared Shared, byte[] Own); // 32
record Shared(byte[] Payload); // 24
record Watched(byte[] Payload); // 24
record Watcher(WeakReference<Watched> Target); // 24
record Key(long Id); // 24
record Attached(byte[] Payload); // 24
record Leaked(byte[] Payload); // 24

sealed class Ring // 32
{
    public Ring? Next;
    public Ring? Previous;
}

static class Shapes
{
    const int Count = 100;

    static Link? chain;
    static Parent[]? parents;
    static Shared? shared;
    static Ring? ring;
    static Watched? watched;
    static Watcher[]? watchers;
    static Key[]? keys;
    static readonly ConditionalWeakTable<Key, Attached> table = [];
    static readonly List<Leaked> leaks = [];

    public static void Build(int chainLength)
    {
        for (int i = 0; i < chainLength; i++)
            chain = new Link(Next: chain);

        shared = new Shared(Bytes(10_000));
        parents = Many(() => new Parent(shared, Bytes(104)));

        var members = Many(() => new Ring());
        for (int i = 0; i < Count; i++)
        {
            members[i].Next = members[(i + 1) % Count];
            members[i].Previous = members[(i + Count - 1) % Count];
        }
        ring = members[0];

        // One target is also held strongly; the others are garbage.
        watched = new Watched(Bytes(5_000));
        watchers = Many(() => new Watcher(new(new Watched(Bytes(5_000)))));
        watchers[0].Target.SetTarget(watched);

        // Half of the table's keys are garbage, and their values with them.
        keys = Many(() => new Key(1));
        foreach (var key in keys.Concat(Many(() => new Key(2))))
            table.Add(key, new Attached(Bytes(1_000)));
    }

    public static void Grow() => leaks.AddRange(Many(() => new Leaked(Bytes(2_000))));

    static byte[] Bytes(int objectSize) => new byte[objectSize - 24];

    static T[] Many<T>(Func<T> make) => [.. Enumerable.Range(0, Count).Select(_ => make())];
}
