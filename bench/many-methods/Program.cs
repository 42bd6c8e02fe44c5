// many-methods emit FILE.dll   writes an assembly of 100,000 short loops, and its PDB
// many-methods run FILE.dll    calls each of them once
// They are emitted because the C# compiler takes minutes over so many.
using System.Reflection;
using System.Reflection.Emit;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;

const int Types = 100, MethodsPerType = 1000, Steps = 30_000;
string path = Path.GetFullPath(args[1]);

if (args[0] == "run")
{
    foreach (var type in Assembly.LoadFile(path).GetTypes())
        type.GetMethod("Run")!.Invoke(null, null);
    return;
}

var assembly = new PersistedAssemblyBuilder(new AssemblyName("Many"), typeof(object).Assembly);
var module = assembly.DefineDynamicModule("Many");
var document = module.DefineDocument("Many.cs");
int line = 0;
for (int number = 0; number < Types; number++)
{
    var type = module.DefineType($"Type{number}", TypeAttributes.Public);
    var run = DefineMethod(type, "Run").GetILGenerator();
    for (int method = 0; method < MethodsPerType; method++)
        run.Emit(OpCodes.Call, DefineLoop(type, $"Loop{method}"));
    run.Emit(OpCodes.Ret);
    type.CreateType();
}
Save();

// Unoptimised, so that each is compiled once, quickly, and not inlined.
MethodBuilder DefineMethod(TypeBuilder type, string name)
{
    var method = type.DefineMethod(name, MethodAttributes.Public | MethodAttributes.Static, typeof(void), []);
    method.SetImplementationFlags(MethodImplAttributes.NoOptimization | MethodImplAttributes.NoInlining);
    return method;
}

MethodBuilder DefineLoop(TypeBuilder type, string name)
{
    var method = DefineMethod(type, name);
    var il = method.GetILGenerator();
    var (count, again) = (il.DeclareLocal(typeof(int)), il.DefineLabel());
    il.MarkLabel(again);
    il.MarkSequencePoint(document, ++line, 1, line, 2);
    il.Emit(OpCodes.Ldloc, count);
    il.Emit(OpCodes.Ldc_I4_1);
    il.Emit(OpCodes.Add);
    il.Emit(OpCodes.Stloc, count);
    il.MarkSequencePoint(document, ++line, 1, line, 2);
    il.Emit(OpCodes.Ldloc, count);
    il.Emit(OpCodes.Ldc_I4_7);
    il.Emit(OpCodes.Div);
    il.Emit(OpCodes.Ldc_I4, Steps / 7);
    il.Emit(OpCodes.Blt, again);
    il.Emit(OpCodes.Ret);
    return method;
}

void Save()
{
    var metadata = assembly.GenerateMetadata(out var code, out var fieldData, out var symbols);
    var (pdb, image) = (new BlobBuilder(), new BlobBuilder());
    var pdbBuilder = new PortablePdbBuilder(symbols, metadata.GetRowCounts(), default);
    var debug = new DebugDirectoryBuilder();
    string pdbPath = Path.ChangeExtension(path, ".pdb");
    debug.AddCodeViewEntry(pdbPath, pdbBuilder.Serialize(pdb), pdbBuilder.FormatVersion);
    new ManagedPEBuilder(PEHeaderBuilder.CreateLibraryHeader(), new MetadataRootBuilder(metadata), code, fieldData,
                         debugDirectoryBuilder: debug).Serialize(image);
    File.WriteAllBytes(pdbPath, pdb.ToArray());
    File.WriteAllBytes(path, image.ToArray());
}
