using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using System.Text.Json;

namespace Judge.Commands;

/// <summary>
/// `pdb ASSEMBLY...`: a JSON line for each, with what System.Reflection.Metadata reads from it and
/// from the PDB beside or inside it. A method is its name, then each sequence point as
/// `IL:document:line-end`, with 0 for the lines of a hidden one.
/// </summary>
static class Pdb
{
    static readonly Guid EmbeddedSource = new("0E8A571B-6926-466E-B4AD-8AB04611F5FE");

    static IEnumerable<int[]> Tables(MetadataReader reader) =>
        Enum.GetValues<TableIndex>()
            .Where(table => reader.GetTableRowCount(table) > 0)
            .Select(table => new[] { (int)table, reader.GetTableRowCount(table), reader.GetTableRowSize(table) });

    static string TypeName(MetadataReader reader, TypeDefinitionHandle handle)
    {
        var type = reader.GetTypeDefinition(handle);
        string space = reader.GetString(type.Namespace);
        string outer = type.GetDeclaringType().IsNil ? "" : TypeName(reader, type.GetDeclaringType()) + "+";
        return outer + (space == "" ? "" : space + ".") + reader.GetString(type.Name);
    }

    static string Method(MetadataReader code, MetadataReader? pdb, MethodDefinitionHandle handle)
    {
        var method = code.GetMethodDefinition(handle);
        var points = pdb?.GetMethodDebugInformation(handle).GetSequencePoints().Select(point =>
            $" {point.Offset}:{MetadataTokens.GetRowNumber(point.Document)}:" +
            (point.IsHidden ? "0-0" : $"{point.StartLine}-{point.EndLine}"));
        return $"{TypeName(code, method.GetDeclaringType())}.{code.GetString(method.Name)}{string.Concat(points ?? [])}";
    }

    static int EmbeddedSize(MetadataReader pdb, DocumentHandle document) =>
        pdb.GetCustomDebugInformation(document).Select(pdb.GetCustomDebugInformation)
            .Where(entry => pdb.GetGuid(entry.Kind) == EmbeddedSource)
            .Select(entry => pdb.GetBlobReader(entry.Value))
            .Select(blob => blob.ReadInt32() is > 0 and var inflated ? inflated : blob.RemainingBytes)
            .FirstOrDefault();

    public static void Run(string[] args)
    {
        foreach (string path in args)
        {
            using var image = new PEReader(File.OpenRead(path));
            var code = image.GetMetadataReader();
            image.TryOpenAssociatedPortablePdb(path, file => File.Exists(file) ? File.OpenRead(file) : null,
                                               out var provider, out _);
            var pdb = provider?.GetMetadataReader();
            var seen = new Dictionary<string, object>
            {
                ["tables"] = Tables(code),
                ["methods"] = code.MethodDefinitions.Select(method => Method(code, pdb, method)),
            };
            if (pdb != null)
            {
                seen["pdb_tables"] = Tables(pdb);
                seen["documents"] = pdb.Documents.Select(document =>
                    new object[] { pdb.GetString(pdb.GetDocument(document).Name), EmbeddedSize(pdb, document) });
                seen["same_id"] = true; // or it would not have been opened
            }
            Console.WriteLine(JsonSerializer.Serialize(seen));
        }
    }
}
