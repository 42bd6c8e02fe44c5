// What writing an event costs its thread, beside LTTng-UST, .NET's EventSource and the bare clock.
// needs: dotnet lttng
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { project, root, run, runOk, scratch, start, tracepipeJson, until } from '../tests/support/tool.mjs';
import { median, printTable } from './support/measure.mjs';

const RUNS = 5;
const NOBODY = 65534;
const native = project('bench/write/native');
const managed = join(project('bench/write/managed'), 'managed.dll');
const trace = join(scratch(), 'bench.nettrace');

/** @param {boolean} stacks */
const session = (stacks) => ({
  DOTNET_EnableEventPipe: '1', DOTNET_EventPipeConfig: 'Bench:0xff:5', DOTNET_EventPipeEnableStackwalk: stacks ? '1' : '0',
  DOTNET_EventPipeOutputPath: `${trace}.net`, TRACEPIPE_EventPipeOutputPath: trace, DOTNET_EventPipeOutputStreaming: '1',
  DOTNET_TieredCompilation: '0', DOTNET_EventPipeRundown: stacks ? '1' : '0',
});

/**
 * The medians of the numbers that a loop prints.
 * @param {string[]} command @param {number} threads @param {number} events
 * @param {import('../tests/support/tool.mjs').RunOptions} options @param {() => void} check
 */
function cost([command, ...args], threads, events, options = {}, check = () => {}) {
  const runs = Array.from({ length: RUNS }, () => {
    const { stdout } = runOk(command, [...args, `${threads}`, `${events / threads}`], options);
    check();
    return stdout.split(' ').map(Number);
  });
  return runs[0].map((_, column) => median(runs.map((numbers) => numbers[column])));
}

/** @param {number} threads @param {number} events @param {Record<string, string>} env */
const ours = (threads, events, env) => cost([join(native, 'tracepipe')], threads, events, { env }, () => {
  const info = tracepipeJson(['info', trace]);
  assert.ok(info.lost === 0 && info.events > events, `${info.lost} events were lost`);
});

/** A session daemon of our own, recording into memory. Under root it would be the system's. */
async function startLttng() {
  const home = scratch();
  chmodSync(home, 0o777);
  copyFileSync(join(native, 'lttng'), join(home, 'loop'));
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const options = { ...user, cwd: home, env: { LTTNG_HOME: home, HOME: home } };
  const daemon = start('lttng-sessiond', ['--no-kernel'], options);
  await until(() => run('lttng', ['--no-sessiond', 'create', 'bench', '--snapshot'], options).status === 0, 'lttng-sessiond', 20_000);
  for (const args of [['enable-event', '--userspace', 'bench:pair'], ['start']]) runOk('lttng', ['--no-sessiond', ...args], options);
  return { loop: join(home, 'loop'), options, stop: () => (daemon.kill('SIGTERM'), daemon.exited) };
}

const EVENTS = 8_000_000;
const STACK_EVENTS = 2_000_000;
const lttng = await startLttng();
const columns = [1, 2].map((threads) => {
  const [plain, whole] = ours(threads, EVENTS, session(false));
  const bytes = statSync(trace).size / EVENTS;
  const [withClock] = ours(threads, EVENTS, { ...session(false), TRACEPIPE_CycleCounter: '0' });
  const [stack] = ours(threads, STACK_EVENTS, session(true));
  const [peer] = cost([lttng.loop], threads, EVENTS / 4, lttng.options);
  const [dotnet] = cost(['dotnet', managed], threads, EVENTS / 8, { env: session(false) });
  const [dotnetStack] = cost(['dotnet', managed], threads, STACK_EVENTS / 10, { env: session(true) });
  return {
    'libtracepipe, ns': plain,
    'the same with its draining thread, ns': whole,
    'libtracepipe without the cycle counter, ns': withClock,
    'LTTng-UST, ns': peer,
    '.NET EventSource, ns': dotnet,
    '`clock_gettime` alone, ns': cost([join(native, 'clock')], threads, EVENTS / 4)[0],
    'libtracepipe with a 10-frame stack, ns': stack,
    '.NET with stacks, ns': dotnetStack,
    'nobody listening, ns': cost([join(native, 'tracepipe')], threads, EVENTS * 10)[0],
    'times faster than LTTng-UST': peer / plain,
    'times faster than .NET': dotnet / plain,
    'times faster than .NET, with stacks': dotnetStack / stack,
    'bytes an event on disk': bytes,
  };
});
await lttng.stop();
const [one, two] = columns.map(Object.entries);
printTable([['A two-integer event', '1 thread', '2 threads'], ...one.map(([name, value], row) => [name, value, two[row][1]])]);

/** The code and data that an archive adds to a program, in KiB. @param {string} name */
function sizeOf(name) {
  const [text, data] = runOk('size', [join(root, 'build/release', name)]).stdout.split('\n')[1].trim().split(/\s+/).map(Number);
  return (text + data) / 1024;
}
printTable([['Flavour', 'Adds, KiB'], ['diagnostics', sizeOf('libtracepipe.a')], ['production', sizeOf('libtracepipe-disabled.a')]]);
