// Traces written by the installed runtime.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertRuntimeEventsDecoded, countsByType } from '../support/events.mjs';
import { judgeCount } from '../support/judge.mjs';
import { project, runOk, scratch, tracepipeJson } from '../support/tool.mjs';

function record(example, args, settings) {
  const file = join(scratch(), 'out.nettrace');
  const env = { DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: file, ...settings };
  runOk('dotnet', [join(project(`examples/${example}`), `${example}.dll`), ...args], { env });
  return file;
}

test('with every keyword on, each event is named and decoded', () => {
  // Without the keywords that log each allocation, which would make a trace of gigabytes.
  const config = 'Microsoft-Windows-DotNETRuntime:0xFFFFFFFFFDDFFFFF:5,Microsoft-Windows-DotNETRuntimePrivate:0xFFFFFFFFFFFFFFFF:5';
  const file = record('shop', ['0.2'], { DOTNET_EventPipeConfig: config });
  assert.ok(tracepipeJson(['info', file]).event_types.length > 50);
  assert.ok(assertRuntimeEventsDecoded(file) > 1000);
});

test('events read and events lost add up to those written', () => {
  const written = 2_000_000;
  const file = record('flood', [String(written), '4'], {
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
