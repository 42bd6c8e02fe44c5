// Something for the C# compiler to compile, while a test samples it.
class Box<T>
{
    public T Value = default;
    public System.Func<T> Reader() => () => Value;
}
