import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { listEvents } from '../support/events.mjs';
import { judgeCount } from '../support/judge.mjs';
import { assertNear, binary, cache, project, run, runOk, scratch, start, startFor, stock, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import { startTicker } from '../watch/support.mjs';
import { newTrace, record, top } from './profile.mjs';

const built = project('tests/sampler/managed');
const app = join(built, 'managed.dll');
const HOSTS = { 8: join(cache, 'dotnet8/lib/dotnet/dotnet'), 10: 'dotnet' };
const [HEAVY, LIGHT, DOZE] = ['Heavy', 'Light', 'Doze'].map((name) => `Workload.Program.${name}`);

/** The rows of `dotnet-trace report topN`, as `[name, exclusive percent]`. */
const stockTop = (file, rows) =>
  [...runOk(stock('dotnet-trace'), ['report', file, 'topN', '-n', String(rows)]).stdout.matchAll(/^\d+\. +(.*?) +[\d.]+% +([\d.]+)%/gm)]
    .map(([, name, share]) => [name, Number(share)]);

/** Finds the methods that a trace's rundown puts at an address. */
function rundownOf(file) {
  const methods = listEvents(file, '--event', 'Method/DCStopVerbose').map(({ fields }) => ({
    start: Number(fields.MethodStartAddress),
    end: Number(fields.MethodStartAddress) + fields.MethodSize,
    name: `${fields.MethodNamespace}.${fields.MethodName}`,
    helper: (fields.MethodFlags & 0x10) !== 0,
  }));
  return (address) => methods.find(({ start, end, helper }) => !helper && address >= start && address < end);
}

for (const [version, host] of Object.entries(HOSTS)) {
  test(`.NET ${version}: without a rundown, frames get the names that one would give`, () => {
    const reference = newTrace();
    const file = record(['--rate', '999', '--', host, app, 'library', '1'], {
      env: {
        DOTNET_EnableEventPipe: '1',
        DOTNET_EventPipeOutputPath: reference,
        DOTNET_EventPipeConfig: 'Microsoft-Windows-DotNETRuntime:0x8:4',
      },
    });
    assert.ok(top(file).named_share >= 0.99);

    const methodAt = rundownOf(reference);
    const frames = new Map(listEvents(file, '--event', 'Thread/Sample', '--stacks')
      .flatMap(({ stack }) => (stack ?? []).map((frame, depth) => [Number(frame.address) - Math.min(depth, 1), frame.function])));
    const known = [...frames].filter(([address]) => methodAt(address));
    const named = known.filter(([, name]) => name);
    assert.ok(known.length > 200 && named.length >= 0.98 * known.length, `${named.length} of ${known.length}`);
    for (const [address, name] of named) assert.equal(name, methodAt(address).name);
  });

  test(`.NET ${version}: names survive a target that is killed after attaching`, async (t) => {
    const target = start(host, [app, 'library', '100'], { env: { DOTNET_TieredCompilation: '0' } });
    t.after(() => target.kill());
    await target.waitFor(/ready/);
    const file = newTrace();
    const tool = start(binary, ['collect', '-p', String(target.pid), '-o', file]);
    t.after(() => tool.kill());
    const soFar = () => JSON.parse(tryTracepipe(['report', file, 'top', '--json']).stdout || '{}');
    await until(() => soFar().samples > 700 && soFar().named_share > 0.9, 'samples');
    target.kill();
    await tool.exited;

    const report = top(file);
    assert.ok(report.named_share >= 0.99, `named: ${report.named_share}`);
    assert.ok(report.row('Workload.Program.UseTheLibrary').total > 0.3);
    assert.ok(stockTop(file, 12).some(([name]) => /Json|SpanHelpers|Searcher/.test(name)));
  });
}

test('unprivileged: eight sleepers get under 1%, and loops of known cost come out within 3 points', () => {
  const folder = scratch();
  chmodSync(folder, 0o777);
  cpSync(built, folder, { recursive: true });
  const [tool, file] = ['tracepipe', 'out.nettrace'].map((name) => join(folder, name));
  copyFileSync(binary, tool);
  const user = process.getuid() === 0 ? { uid: 65534, gid: 65534, env: { HOME: folder } } : {};
  runOk(tool, ['collect', '-o', file, '--rate', '8000', '--', 'dotnet', join(folder, 'managed.dll'), 'sleepers', '0.7'], user);
  const report = top(file);
  assert.equal(report.clock, 'cpu');
  assert.ok(report.row(DOZE).total < 0.01 && report.row(HEAVY).self > 0.4);
  assertNear(report.split(HEAVY, LIGHT), 0.75, 0.03, 'the heavy share');
});

test('dotnet-trace names the same hot methods, and charges no sleep to them', () => {
  const file = record(['--', 'dotnet', app, 'bursts', '1.4']);
  const count = judgeCount(file);
  assert.deepEqual([count.error, count.lost, count.out_of_order], [null, 0, 0]);
  const rows = stockTop(file, 10);
  const [heavy, light] = ['Heavy', 'Light'].map((name) => rows.find(([row]) => row.startsWith(`Program.${name}(`))[1]);
  assertNear(heavy / (heavy + light), top(file).split(HEAVY, LIGHT), 0.05, "the stock tool's heavy share");
  assert.ok(!rows.some(([name]) => name.includes('Tracepipe/')));
});

test('under seccomp the runtime samples, and sleepers still stay out of the CPU view', () => {
  const forbid = join(project('tests/sampler/native'), 'forbid-perf');
  const file = newTrace();
  const collect = (...options) => run(forbid, [binary, 'collect', '-o', file, ...options, '--', 'dotnet', app, 'sleepers', '1']);

  const refused = collect('--sampler', 'os');
  assert.equal(refused.status, 4);
  assert.match(refused.stderr, /seccomp/);

  const { status, stderr } = collect();
  assert.equal(status, 0);
  assert.equal(stderr.split('\n').filter((line) => line.includes('seccomp')).length, 1);
  assert.ok(listEvents(file, '--event', 'ThreadCpuTime').length > 10);
  assert.ok(listEvents(file, '--event', 'ThreadName').some(({ fields }) => fields.Name === 'sleeper'));
  const report = top(file);
  assert.ok(report.row(DOZE).total < 0.01, `sleepers: ${report.row(DOZE).total}`);
  assert.ok(report.row('Workload.Program.Repeat').total > 0.8);
  assert.ok(!stockTop(file, 10).some(([name]) => name.includes('Tracepipe/')));
});

test('the trace of an idle process that is killed lasts until then', async (t) => {
  const [target, file] = [await startTicker(t), newTrace()];
  const tool = startFor(t, binary, ['collect', '-p', String(target.pid), '-o', file]);
  await tool.waitFor(/Recording/);
  await sleep(2000);
  target.kill();
  await tool.exited;
  assert.ok(tracepipeJson(['info', file]).duration_ns >= 2e9);
});
