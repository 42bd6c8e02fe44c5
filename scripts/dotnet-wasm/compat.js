// Linked into dotnet.native.js. .NET 10 was written for Emscripten 3.1.56, and uses three names
// that 3.1.58 no longer defines.
Module["ready"] = readyPromise;
var _scriptDir, __dirname;
