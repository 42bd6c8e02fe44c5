// Programs that were not written for the unwinder, and how their stacks compare with the runtime's.
import { join } from 'node:path';
import { listEvents } from '../support/events.mjs';
import { compilerCommand } from '../support/sdk.mjs';
import { binary, project, root, runOk, scratch, start, tracepipe } from '../support/tool.mjs';
import { isIncomplete } from './stacks.mjs';

/** The runtime walks the stack itself when it begins to compile a method or to load a type. */
export const WITH_RUNTIME_WALKS = ['--sampler', 'os', '--providers', 'Microsoft-Windows-DotNETRuntime:0x8000000010:5'];

/** Records the C# compiler at work on one of our files. @param {string[]} options */
export function recordCompiler(options) {
  const folder = scratch();
  const trace = join(folder, 'compiler.nettrace');
  const command = compilerCommand(['-optimize', '-unsafe', `-out:${join(folder, 'out.dll')}`, join(root, 'tests/truth/known.cs')], /^System\..*\.dll$/);
  tracepipe(['collect', '-o', trace, ...options, '--', ...command]);
  return trace;
}

/** Records ASP.NET Core with EF Core and SQLite, from its first request. @param {string[]} options @param {number} requests */
export async function recordService(options, requests) {
  const trace = join(scratch(), 'service.nettrace');
  const app = join(project('examples/store'), 'store.dll');
  const service = start('dotnet', [app]);
  try {
    const [, url] = await service.waitFor(/listens on (\S+)/);
    const recorder = start(binary, ['collect', '-p', String(service.pid), '-o', trace, ...options]);
    await recorder.waitFor(/Recording/);
    runOk('dotnet', [app, 'load', url, '--count', String(requests), '--clients', '2', '/orders/*', '/search', '/export', '/profile/*']);
    recorder.kill('SIGINT');
    await recorder.exited;
  } finally {
    service.kill('SIGTERM');
    await service.exited;
  }
  return trace;
}

/** @typedef {{address: string, function: string, module: string}} EventFrame */

/** The frames that both walkers report: methods, without stubs. @param {EventFrame[]} frames */
const methodsIn = (frames) => frames.filter((frame) => /^[^[]/.test(frame.function) && !frame.function.includes('IL_STUB') && !/^\[|\.so\b|^dotnet$/.test(frame.module));

/**
 * Until a compilation or a load ends, the managed frames above it stay as the runtime found them.
 * Compares them with those of each sample in between that claims to be whole. That goes by name, since for a native call
 * the runtime gives an address a little after the return address.
 * @param {string} trace
 */
export function agreement(trace) {
  const RUNTIME_MAX_FRAMES = 100;
  const events = ['Thread/Sample', 'Method/JittingStarted', 'Method/LoadVerbose', 'TypeLoad/*'].flatMap((name) => ['--event', name]);
  /** @type {Map<number, EventFrame[] | undefined>} */
  const walks = new Map();
  const pairs = [];
  for (const { name, thread, stack } of listEvents(trace, ...events, '--stacks')) {
    if (name !== 'Thread/Sample') {
      walks.set(thread, /Start/.test(name) ? stack : undefined);
      continue;
    }
    const walk = walks.get(thread);
    if (!walk?.length || !stack?.length || isIncomplete({ frames: stack.map((/** @type {EventFrame} */ frame) => ({ name: frame.function })) })) continue;
    const [ours, theirs] = [methodsIn(stack), methodsIn(walk)];
    // The runtime may call managed code on the way, as it does to find an assembly.
    const work = stack.findLastIndex((/** @type {EventFrame} */ frame) => /^\[(JIT|type loading)\]$/.test(frame.function));
    if (ours.length > theirs.length && methodsIn(stack.slice(work)).length === theirs.length) ours.splice(0, ours.length - theirs.length);
    if (walk.length >= RUNTIME_MAX_FRAMES) ours.splice(theirs.length);
    pairs.push({ ours, theirs, agrees: ours.length === theirs.length && ours.every((frame, depth) => frame.function === theirs[depth].function) });
  }
  const disagreeing = pairs.filter(({ agrees }) => !agrees);
  return { pairs: pairs.length, share: 1 - disagreeing.length / pairs.length, disagreeing };
}
