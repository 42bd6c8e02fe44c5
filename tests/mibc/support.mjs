// Recording for a profile, and the compilers that take one.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { cache, runOk, scratch, tracepipe } from '../support/tool.mjs';

export const compilers = join(cache, 'aot-compilers');

/** Has the JIT count in every method from its first call, and never optimise one. */
export const COUNT_EVERYTHING = { DOTNET_TieredPGO_InstrumentOnlyHotCode: '0', DOTNET_TC_CallCounting: '0' };

/** The folder of the class library that `dotnet` runs programs on. */
export function framework() {
  const runtimes = runOk('dotnet', ['--list-runtimes']).stdout.matchAll(/^Microsoft\.NETCore\.App (10\.\S+) \[(.*)\]$/gm);
  const [, version, folder] = [...runtimes].at(-1) ?? [];
  return join(folder, version);
}

/**
 * Records `dotnet ARGS`, and returns the trace.
 * @param {string[]} args @param {Record<string, string>} env @param {string[]} options
 */
export function record(args, env = {}, options = []) {
  const trace = join(scratch(), 'run.nettrace');
  tracepipe(['collect', '--profile', 'pgo', '-o', trace, ...options, '--', 'dotnet', ...args], { env });
  return trace;
}

/**
 * Compiles an assembly to ReadyToRun, and returns the name and size of each method in the result.
 * @param {string} assembly @param {string[]} options @param {string} output
 */
export function crossgen(assembly, options, output = join(scratch(), basename(assembly))) {
  runOk(join(compilers, 'crossgen2/crossgen2'),
    [assembly, '-o', output, '-r', join(framework(), '*.dll'), '-O', '--map', ...options]);
  const map = readFileSync(output.replace(/\.dll$/, '.map'), 'utf8');
  const methods = map.matchAll(/^0x\w+ \| (0x\w+) \|.*\| (\S+) +\(MethodWithGCInfo\)/gm);
  return new Map([...methods].map(([, size, name]) => [name, Number(size)]));
}
