// Traces written by the installed runtime.
import assert from 'node:assert/strict';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { assertRuntimeEventsDecoded, countsByType, listEvents } from '../support/events.mjs';
import { judgeCount } from '../support/judge.mjs';
import { project, runOk, scratch, sum, tracepipeJson } from '../support/tool.mjs';

function record(folder, args, settings) {
  const file = join(scratch(), 'out.nettrace');
  const env = { DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: file, ...settings };
  runOk('dotnet', [join(project(folder), `${basename(folder)}.dll`), ...args], { env });
  return file;
}

test('with every keyword on, each event is named and decoded', () => {
  // Without the keywords that log each allocation, which would make a trace of gigabytes.
  const config = 'Microsoft-Windows-DotNETRuntime:0xFFFFFFFFFDDFFFFF:5,Microsoft-Windows-DotNETRuntimePrivate:0xFFFFFFFFFFFFFFFF:5';
  const file = record('examples/shop', ['0.2'], { DOTNET_EventPipeConfig: config });
  assert.ok(tracepipeJson(['info', file]).event_types.length > 50);
  assert.ok(assertRuntimeEventsDecoded(file) > 1000);
});

test("the collector's padded structs are read as they lie in memory", () => {
  const file = record('tests/heap/workload', ['allocate'], {
    DOTNET_EventPipeConfig: 'Microsoft-Windows-DotNETRuntime:0x1:5',
    DOTNET_GCLOHCompact: '1',
  });
  assertRuntimeEventsDecoded(file);
  const events = listEvents(file);
  const named = (name) => events.filter((event) => event.name === name).map((event) => event.fields);
  assert.ok(named('GC/LOHCompact').length > 0);
  const plugsInCondemned = 1;
  const plugs = named('GC/FitBucketInfo').filter((fields) => fields.BucketKind === plugsInCondemned);
  assert.ok(plugs.length > 0);
  for (const { TotalSize, Values } of plugs) assert.equal(sum(Values.map((bucket) => bucket.Size)), Number(TotalSize));
});

test('events read and events lost add up to those written', () => {
  const written = 2_000_000;
  const file = record('examples/flood', [String(written), '4'], {
    DOTNET_EventPipeConfig: 'Example-Flood:0xFFFFFFFFFFFFFFFF:5',
    DOTNET_EventPipeEnableStackwalk: '0',
    DOTNET_EventPipeCircularMB: '1',
  });
  const info = tracepipeJson(['info', file]);
  const theirs = judgeCount(file);
  assert.deepEqual(countsByType(info), theirs.by_type);
  assert.ok(info.lost > 0 && info.lost >= theirs.lost);
  // The runtime's one ProcessInfo event may be among the lost.
  const { 'Example-Flood/1': ticks, 'Microsoft-DotNETCore-EventPipe/1': processInfo = 0 } = countsByType(info);
  assert.equal(ticks + processInfo + info.lost, written + 1);
});
