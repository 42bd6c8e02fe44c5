// A fragment of dotnet.native.js. .NET 10 was written for Emscripten 3.1.56, and uses three names
// that 3.1.58 no longer defines.
/* global Module, readyPromise */
// @ts-expect-error Emscripten's code around this declares it.
Module['ready'] = readyPromise;
// eslint-disable-next-line no-var, no-unused-vars -- .NET assigns to them
var _scriptDir, __dirname;
