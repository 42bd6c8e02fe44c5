using System.Reflection;
using System.Reflection.Emit;

namespace Work;

// Two assemblies made at run time: one that is saved and loaded, and one that never has a file.
static class Emitted
{
    // Enough for the counts of one method to fill several events.
    const int ManyCallSites = 1000;

    public static void Run(string file)
    {
        var saved = new PersistedAssemblyBuilder(new AssemblyName("Saved"), typeof(object).Assembly);
        Define(saved, "Saved", ManyCallSites);
        saved.Save(file);
        Call(Assembly.LoadFile(file).GetType("Saved"));

        var inMemory = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("InMemory"), AssemblyBuilderAccess.Run);
        Call(Define(inMemory, "InMemory", 1));
    }

    static Type Define(AssemblyBuilder assembly, string name, int callSites)
    {
        TypeBuilder type = assembly.DefineDynamicModule(name).DefineType(name, TypeAttributes.Public);
        ILGenerator code = type
            .DefineMethod("Describe", MethodAttributes.Public | MethodAttributes.Static, null, [typeof(object)])
            .GetILGenerator();
        for (int i = 0; i < callSites; i++)
        {
            code.Emit(OpCodes.Ldarg_0);
            code.Emit(OpCodes.Callvirt, typeof(object).GetMethod(nameof(ToString)));
            code.Emit(OpCodes.Pop);
        }
        code.Emit(OpCodes.Ret);
        return type.CreateType();
    }

    static void Call(Type type)
    {
        var describe = type.GetMethod("Describe").CreateDelegate<Action<object>>();
        for (int i = 0; i < 4; i++)
        {
            describe(new Circle());
            describe(new Square());
        }
    }
}
