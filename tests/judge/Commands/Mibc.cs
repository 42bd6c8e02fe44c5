using System.Collections.Immutable;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using System.IO.Compression;
using System.Text.Json;

namespace Judge.Commands;

/// <summary>
/// `mibc FILE...`: a JSON line for each, with the `group` and `method` of every entry as
/// System.Reflection.Metadata reads them, spelled as `mibc dump` spells them.
/// </summary>
static class Mibc
{
    sealed class Names(MetadataReader metadata) : ISignatureTypeProvider<string, object?>
    {
        public string GetPrimitiveType(PrimitiveTypeCode code) => code switch
        {
            PrimitiveTypeCode.Boolean => "bool",
            PrimitiveTypeCode.SByte => "int8",
            PrimitiveTypeCode.Byte => "uint8",
            PrimitiveTypeCode.Single => "float32",
            PrimitiveTypeCode.Double => "float64",
            PrimitiveTypeCode.IntPtr => "nint",
            PrimitiveTypeCode.UIntPtr => "nuint",
            PrimitiveTypeCode.TypedReference => "typedref",
            _ => code.ToString().ToLowerInvariant(),
        };

        public string GetTypeFromReference(MetadataReader reader, TypeReferenceHandle handle, byte kind)
        {
            var type = reader.GetTypeReference(handle);
            string outer = type.ResolutionScope.Kind == HandleKind.TypeReference ? Of(type.ResolutionScope) + "+" : "";
            string space = reader.GetString(type.Namespace);
            return outer + (space == "" ? "" : space + ".") + reader.GetString(type.Name);
        }

        public string GetTypeFromSpecification(MetadataReader reader, object? context, TypeSpecificationHandle handle, byte kind) =>
            reader.GetTypeSpecification(handle).DecodeSignature(this, null);
        public string GetTypeFromDefinition(MetadataReader reader, TypeDefinitionHandle handle, byte kind) =>
            throw new BadImageFormatException("A profile defines no types.");
        public string GetSZArrayType(string element) => element + "[]";
        public string GetArrayType(string element, ArrayShape shape) => $"{element}[{(shape.Rank == 1 ? "*" : new string(',', shape.Rank - 1))}]";
        public string GetByReferenceType(string element) => element + "&";
        public string GetPointerType(string element) => element + "*";
        public string GetPinnedType(string element) => element;
        public string GetModifiedType(string modifier, string type, bool required) => type;
        public string GetGenericInstantiation(string type, ImmutableArray<string> arguments) => $"{type}<{string.Join(',', arguments)}>";
        public string GetGenericTypeParameter(object? context, int index) => $"!{index}";
        public string GetGenericMethodParameter(object? context, int index) => $"!!{index}";
        public string GetFunctionPointerType(MethodSignature<string> signature) => "method" + Parameters(signature);

        static string Parameters(MethodSignature<string> signature) => $"({string.Join(',', signature.ParameterTypes)})";

        string Member(MemberReferenceHandle handle, string arguments)
        {
            var member = metadata.GetMemberReference(handle);
            return $"{Of(member.Parent)}.{metadata.GetString(member.Name)}{arguments}{Parameters(member.DecodeMethodSignature(this, null))}";
        }

        string Instance(MethodSpecification instance) =>
            Member((MemberReferenceHandle)instance.Method, GetGenericInstantiation("", instance.DecodeSignature(this, null)));

        public string Of(EntityHandle handle) => handle.Kind switch
        {
            HandleKind.TypeReference => GetTypeFromReference(metadata, (TypeReferenceHandle)handle, 0),
            HandleKind.TypeSpecification => GetTypeFromSpecification(metadata, null, (TypeSpecificationHandle)handle, 0),
            HandleKind.MethodSpecification => Instance(metadata.GetMethodSpecification((MethodSpecificationHandle)handle)),
            _ => Member((MemberReferenceHandle)handle, ""),
        };
    }

    /// <summary>The string and token operands of a body, in runs that each end with `pop`.</summary>
    static List<List<int>> Entries(PEReader image, MethodDefinition method)
    {
        List<List<int>> entries = [[]];
        for (var code = image.GetMethodBody(method.RelativeVirtualAddress).GetILReader(); code.RemainingBytes > 0;)
        {
            switch ((ILOpCode)code.ReadByte())
            {
                case ILOpCode.Ldstr or ILOpCode.Ldtoken: entries[^1].Add(code.ReadInt32()); break;
                case ILOpCode.Ldc_i4_s: code.Offset += 1; break;
                case ILOpCode.Ldc_i4 or ILOpCode.Ldc_r4: code.Offset += 4; break;
                case ILOpCode.Ldc_i8 or ILOpCode.Ldc_r8: code.Offset += 8; break;
                case >= ILOpCode.Ldc_i4_m1 and <= ILOpCode.Ldc_i4_8: break;
                case ILOpCode.Pop: entries.Add([]); break;
                case var other: throw new BadImageFormatException($"Unexpected {other}.");
            }
        }
        return entries[..^1];
    }

    static MemoryStream Unzipped(string path)
    {
        var bytes = new MemoryStream(File.ReadAllBytes(path));
        if (bytes.ReadByte() == 'P')
        {
            using var member = new ZipArchive(bytes).Entries.Single().Open();
            member.CopyTo(bytes = new MemoryStream());
        }
        bytes.Position = 0;
        return bytes;
    }

    public static void Run(string[] args)
    {
        foreach (string path in args)
        {
            using var image = new PEReader(Unzipped(path));
            var metadata = image.GetMetadataReader();
            var names = new Names(metadata);
            var dictionary = metadata.MethodDefinitions.Select(metadata.GetMethodDefinition)
                .Single(method => metadata.GetString(method.Name) == "AssemblyDictionary");
            Console.WriteLine(JsonSerializer.Serialize(
                from list in Entries(image, dictionary)
                from entry in Entries(image, metadata.GetMethodDefinition(MetadataTokens.MethodDefinitionHandle(list[1])))
                select new
                {
                    @group = metadata.GetUserString(MetadataTokens.UserStringHandle(list[0])),
                    method = names.Of(MetadataTokens.EntityHandle(entry[0])),
                }));
        }
    }
}
