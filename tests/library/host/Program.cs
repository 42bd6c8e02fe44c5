// Loads the shared library named by its argument into a real .NET process, and starts it.
using System.Runtime.InteropServices;

var library = NativeLibrary.Load(args[0]);
var init = Marshal.GetDelegateForFunctionPointer<Init>(NativeLibrary.GetExport(library, "tp_init"));
const int AlreadyRunning = -114;
if (init(0) is not (0 or AlreadyRunning))
    return 1;
Console.WriteLine("ready");
Console.In.ReadToEnd();
return 0;

delegate int Init(nint options);
