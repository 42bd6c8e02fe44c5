// The SDK's C# compiler, run without MSBuild.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { runOk } from './tool.mjs';

/** @param {string} option @param {RegExp} pattern @param {string} host */
function newest(option, pattern, host = 'dotnet') {
  const [, version, parent] = [...runOk(host, [option]).stdout.matchAll(pattern)].at(-1) ?? [];
  return join(parent, version);
}

/** The folder of a `dotnet` program's newest runtime. */
export const runtimeFolder = (host = 'dotnet') => newest('--list-runtimes', /^Microsoft\.NETCore\.App (\S+) \[(.*)\]$/gm, host);

/**
 * The command that compiles against the runtime's assemblies whose names match.
 * @param {string[]} args @param {RegExp} references
 */
export function compilerCommand(args, references, runtime = runtimeFolder()) {
  const compiler = join(newest('--list-sdks', /^(\S+) \[(.*)\]$/gm), 'Roslyn/bincore/csc.dll');
  const files = readdirSync(runtime).filter((name) => references.test(name));
  return ['dotnet', compiler, '-nologo', ...args, ...files.map((name) => `-r:${join(runtime, name)}`)];
}
