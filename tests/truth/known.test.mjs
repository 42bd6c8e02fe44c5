import assert from 'node:assert/strict';
import { chmodSync, copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { listEvents } from '../support/events.mjs';
import { binary, letWork, root, runOk, scratch, startFor, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { compile, HOSTS } from './check.mjs';
import { isBareRuntime, isIncomplete, shareOf, stacksOf } from './stacks.mjs';

// What is built for the older runtime runs on both.
const folder = scratch();
const app = compile(join(root, 'tests/truth/known.cs'), folder, HOSTS[8]).plain;
const OPTIMISED = { DOTNET_TieredCompilation: '0', DOTNET_ROLL_FORWARD: 'LatestMajor' };

function record(name, steps, { host = 'dotnet', seconds = '0.3' } = {}) {
  const trace = join(folder, `${name}.nettrace`);
  tracepipe(['collect', '-o', trace, '--rate', '1999', '--', host, app, seconds, ...steps], { env: OPTIMISED });
  return trace;
}

const path = ({ frames }) => frames.map(({ name }) => name).join(';');
const has = (name) => (stack) => stack.frames.some((frame) => frame.name === name);
const under = (stacks, step) => stacks.filter(has(`Known.${step}`));

function assertShare(stacks, passes, least, what) {
  const worst = stacks.filter((stack) => !passes(stack)).sort((a, b) => b.count - a.count)[0];
  assert.ok(shareOf(stacks, passes) >= least, `${what}: ${shareOf(stacks, passes)}, but not ${worst && path(worst)}`);
}

// For each step: the label of its work, the least share that has it, and labels that it has no cause for.
const WORK = [
  ['Allocating', '[allocation]', 0.9, ['[exceptions]', '[locks]']],
  ['Collecting', '[GC]', 0.8, ['[exceptions]', '[locks]']],
  ['Compiling', '[JIT]', 0.25, ['[exceptions]']],
  ['Throwing', '[exceptions]', 0.5, ['[locks]']],
  ['Loading', '[type loading]', 0.4, ['[exceptions]']],
  ['Locking', '[locks]', 0.5, ['[exceptions]', '[GC]', '[allocation]']],
  ['Pinning', '[GC handles]', 0.2, ['[exceptions]', '[allocation]']],
];

for (const [version, host] of Object.entries(HOSTS)) {
  test(`.NET ${version}: the runtime's time is labelled by what it does, under the right callers`, () => {
    const trace = record(version, [...WORK.map(([step]) => step), 'Copying', 'Calling'], { host, seconds: '0.2' });
    const stacks = stacksOf(trace);
    for (const [step, label, least, unrelated] of WORK) {
      assertShare(under(stacks, step), has(label), least, `${label} in ${step}`);
      for (const other of unrelated) assertShare(under(stacks, step), (stack) => !has(other)(stack), 0.97, `no ${other} in ${step}`);
    }
    assertShare(stacks, (stack) => !isBareRuntime(stack), 0.98, 'labelled');
    assertShare(stacks, (stack) => !isIncomplete(stack), 0.995, 'whole');
    assertShare(under(stacks, 'Loading'), has('RuntimeTypeHandle_Instantiate'), 0.4, 'named by its QCall');
    assertShare(under(stacks, 'Copying'), (stack) => /;Buffer_+BulkMoveWithWriteBarrier/.test(path(stack)), 0.5, 'named by its FCall');
    assertShare(under(stacks, 'Throwing'), (stack) => !path(stack).includes('Known.Throwing;[libcoreclr.so]'), 0.9, 'the throw helper');
    assertShare(stacks.filter((stack) => /start_thread;[^;]+;\w*send\b/.test(path(stack))), has('[event tracing]'), 1, 'the sender of events');
    assertShare(under(stacks, 'Allocating').filter(has('[allocation]')),
      (stack) => path(stack).includes('Known.Allocating;Known.Outer;Known.Allocate;[allocation]'), 0.995, 'callers without frames');
    for (const library of ['libz.so', 'libcrypto.so']) {
      const inside = stacks.filter(({ frames }) => frames.some(({ module }) => module.startsWith(library)));
      assertShare(inside, (stack) => /Known\.Main;.*Known\.(Calling|\.cctor)|exit/.test(path(stack)), 0.99, `callers of ${library}`);
    }
    assertGcAgreesWithEvents(trace);
  });
}

/** The runtime says when it holds the program for a collection. */
function assertGcAgreesWithEvents(trace) {
  const counts = { both: 0, onlyEvents: 0, onlyLabel: 0 };
  let collector;
  for (const event of listEvents(trace, '--event', 'Thread/Sample', '--event', 'GC/SuspendEE*', '--event', 'GC/RestartEE*', '--stacks')) {
    if (event.name === 'GC/SuspendEEStart') collector = event.thread;
    if (event.name === 'GC/RestartEEStop') collector = undefined;
    if (event.name !== 'Thread/Sample' || event.thread !== event.pid || !event.stack?.length) continue;
    const isLabelled = event.stack.some((frame) => frame.function === '[GC]');
    if (collector === event.thread) counts[isLabelled ? 'both' : 'onlyEvents']++;
    else if (isLabelled) counts.onlyLabel++;
  }
  assert.ok(counts.both > 200 && counts.onlyEvents + counts.onlyLabel < 0.1 * counts.both, JSON.stringify(counts));
}

test('a deep stack gets its root from a shallower sample, or hangs under a frame that says it was cut', () => {
  const trace = record('deep', ['Plunging', 'Descending']);
  const stacks = stacksOf(trace).filter(has('Known.Descend'));
  const depth = ({ frames }) => frames.filter(({ name }) => name === 'Known.Descend').length;
  const whole = stacks.filter((stack) => !isIncomplete(stack));
  assertShare(stacks.filter((stack) => !has('__libc_start_main')(stack)), ({ frames }) => frames[0].name === '[cut stack]', 0.99, 'marked');
  assertShare(whole, has('Known.Main'), 1, 'rooted');
  // A third of that step's time is at the bottom, where the true depth is known.
  assertShare(under(whole, 'Descending'), (stack) => depth(stack) === 301, 0.08, 'at the bottom');
  assertShare(under(whole, 'Descending'), (stack) => depth(stack) <= 301, 1, 'no deeper than the truth');

  const report = tracepipeJson(['report', trace, 'top']);
  assert.ok(report.cut_stacks > 0.3 * report.samples && report.cut_stacks < 0.6 * report.samples, `${report.cut_stacks} of ${report.samples}`);
  assert.ok(['cut_stacks', 'inferred_roots'].every((key) => report.notes.some((note) => note.key === key)));
  assert.doesNotMatch(tracepipe(['convert', trace, '--format', 'folded', '-o', '-']).stdout, /inferred/);
});

test("the runtime's own cut stacks hang under that frame too", () => {
  const trace = join(folder, 'runtime.nettrace');
  tracepipe(['collect', '-o', trace, '--sampler', 'runtime', '--', 'dotnet', app, '0.3', 'Plunging'], { env: OPTIMISED });
  const rows = tracepipe(['convert', trace, '--format', 'folded', '-o', '-']).stdout.split('\n').filter((row) => row.split('Known.Descend;').length > 98);
  assert.ok(rows.length > 0 && rows.every((row) => row.startsWith('[cut stack];')));
  assert.match(tracepipe(['report', trace, 'tree']).stdout, /\[cut stack\]/);
});

for (const [memory, env] of [['shared', {}], ['private', { DOTNET_EnableWriteXorExecute: '0' }]]) {
  test(`an unprivileged attach finds the callers of code that was already in ${memory} memory`, async (t) => {
    const home = scratch();
    chmodSync(home, 0o777);
    const [tool, trace] = ['tracepipe', 'out.nettrace'].map((name) => join(home, name));
    copyFileSync(binary, tool);
    const user = { ...(process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}), env: { ...OPTIMISED, ...env, HOME: home } };
    const target = startFor(t, 'dotnet', [app, '100', 'Allocating'], user);
    await target.waitFor(/ready/);
    await letWork(target.pid, 0.1);
    const recorder = startFor(t, tool, ['collect', '-p', String(target.pid), '--rate', '1999', '-o', trace], user);
    await recorder.waitFor(/Recording/);
    await letWork(target.pid, 0.3);
    recorder.kill('SIGINT');
    assert.equal(await recorder.exited, 0);
    assertShare(under(stacksOf(trace), 'Allocate'), (stack) => /Known\.Main;Known\.Allocating;Known\.Outer;Known\.Allocate/.test(path(stack)), 0.995, 'whole');
  });
}

test("in a single-file app the runtime's time is not under the app's name", () => {
  const out = join(root, 'build/tests/truth/single');
  runOk(join(root, 'scripts/build-project'), [join(root, 'tests/truth/single'), out]);
  const trace = join(folder, 'single.nettrace');
  tracepipe(['collect', '-o', trace, '--rate', '1999', '--', join(out, 'known'), '0.3', 'Allocating', 'Compiling'], { env: OPTIMISED });
  const stacks = stacksOf(trace);
  assertShare(stacks, ({ frames }) => frames.every(({ name }) => name !== '[known]'), 1, "not the app's");
  assertShare(stacks, (stack) => !isIncomplete(stack) && !isBareRuntime(stack), 0.97, 'whole and labelled');
  assertShare(under(stacks, 'Allocating'), (stack) => path(stack).includes('Known.Outer;Known.Allocate;[allocation]'), 0.9, 'allocation');
  assertShare(under(stacks, 'Compiling'), has('[JIT]'), 0.4, 'the JIT');
  assert.ok(!tracepipeJson(['report', trace, 'top']).notes.some(({ key }) => key === 'unchecked_stacks'));
});
