using Grpc.Core;
using Microsoft.AspNetCore.Mvc;

[ApiController]
public sealed class BooksController : ControllerBase
{
    [HttpGet("api/books/{id:int}/{page?}")]
    public IActionResult Get(int id) => id == 0 ? StatusCode(503) : Ok(id);
}

/// <summary>A gRPC service on plain bytes, which fails when it is sent none.</summary>
[BindServiceMethod(typeof(Echo), nameof(Bind))]
public class Echo
{
    static readonly Marshaller<byte[]> Bytes = Marshallers.Create(bytes => bytes, bytes => bytes);

    public static void Bind(ServiceBinderBase binder, Echo? service) =>
        binder.AddMethod(new Method<byte[], byte[]>(MethodType.Unary, "test.Echo", nameof(Say), Bytes, Bytes), service is null ? null : new UnaryServerMethod<byte[], byte[]>(service.Say));

    public virtual async Task<byte[]> Say(byte[] request, ServerCallContext context)
    {
        await Task.Delay(20);
        return request.Length > 0 ? request : throw new RpcException(new Status(StatusCode.Internal, "nothing to say"));
    }
}
