// The benchmarks' traces, recorded by the runtime's own file session.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { basename, join } from 'node:path';
import { cache, project, runOk, scratch } from '../../tests/support/tool.mjs';

export const FLOOD_EVENTS = 18_000_000;
// What dotnet-trace collects by default.
const PROFILE = 'Microsoft-DotNETCore-SampleProfiler:0xF00000000000:4,Microsoft-Windows-DotNETRuntime:0x100003801D:4';
const TIMEOUT_MS = 30 * 60 * 1000;

/** It is recorded once, and then cached. @param {string} name @param {string} example @param {string[]} args @param {Record<string, string>} settings */
function recorded(name, example, args, settings) {
  const path = join(cache, 'bench', `${name}.nettrace`);
  if (existsSync(path)) return path;
  console.error(`Recording ${path}`);
  mkdirSync(join(cache, 'bench'), { recursive: true });
  const partial = `${path}.${process.pid}.partial`;
  const env = { DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: partial, ...settings };
  runOk('dotnet', [join(project(example), `${basename(example)}.dll`), ...args], { env, timeout: TIMEOUT_MS });
  renameSync(partial, path);
  return path;
}

/** 32 threads in 40 levels of recursion, sampled by the runtime for 90 s. */
export const deepTrace = () => recorded('deep', 'examples/deep', ['90', '32'], { DOTNET_EventPipeConfig: PROFILE });

/** Two-integer events without stacks, from 4 threads. `scale` multiplies their number. */
export const floodTrace = (scale = 1) =>
  recorded(`flood-${scale}`, 'examples/flood', [String(FLOOD_EVENTS * scale), '4'], {
    DOTNET_EventPipeConfig: 'Example-Flood:0xFFFFFFFFFFFFFFFF:5',
    DOTNET_EventPipeEnableStackwalk: '0',
    DOTNET_EventPipeCircularMB: '1000', // the writers outrun the file
  });

/** A new folder with perf.data and many.nettrace, in which nearly every one of 100,000 methods was sampled. */
export function manyMethodsRecording() {
  const home = scratch();
  const env = {
    HOME: home,
    DOTNET_EnableEventPipe: '1',
    DOTNET_EventPipeOutputPath: join(home, 'many.nettrace'),
    DOTNET_EventPipeConfig: 'Microsoft-Windows-DotNETRuntime:0x20018:5',
    DOTNET_EventPipeEnableStackwalk: '0',
    DOTNET_EventPipeRundown: '0',
    DOTNET_PerfMapEnabled: '2',
    DOTNET_PerfMapStubGranularity: '4',
    DOTNET_PerfMapJitDumpPath: home,
  };
  const program = join(project('bench/many-methods'), 'many-methods.dll');
  runOk('dotnet', [program, 'emit', 'Many.dll'], { cwd: home, env: { HOME: home } });
  runOk('perf', ['record', '-k', '1', '-e', 'cpu-clock', '-F', '15000', 'dotnet', program, 'run', 'Many.dll'], { cwd: home, env, timeout: TIMEOUT_MS });
  return home;
}
