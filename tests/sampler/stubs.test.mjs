import assert from 'node:assert/strict';
import { test } from 'node:test';
import { join, Trace6, u16, u32, u64, utf16 } from '../formats/encode.mjs';
import { at, save } from '../formats/traces.mjs';
import { top } from './profile.mjs';

const [SAMPLE, METHOD] = [1, 2];
const [JITTED, HELPER] = [0x8, 0x10];
const IN_MANAGED_CODE = 2;

test('stubs count neither as named nor as unnamed', () => {
  const [method, stub, unknown] = [0x1000, 0x2000, 0x3000];
  const load = (start, flags, name) =>
    ({ type: METHOD, payload: join(u64(start), u64(1), u64(start), u32(0x100), u32(0), u32(flags), ['', name, ''].map(utf16), u16(0)) });
  const events = [
    load(method, JITTED, 'Work'),
    load(stub, HELPER, '[runtime stub]'),
    ...[1, 2, 2, 3].map((stack) => ({ type: SAMPLE, stack, payload: u32(IN_MANAGED_CODE) })),
  ];
  const trace = new Trace6().thread(1)
    .metadata(SAMPLE, { provider: 'Microsoft-DotNETCore-SampleProfiler', id: 0, name: '' })
    .metadata(METHOD, { provider: 'Microsoft-Windows-DotNETRuntime', id: 143, name: '' });
  trace.stacks(1, [method, stub, unknown].map((start) => [start + 0x10]));
  const report = top(save(trace.events(events.map((event, i) => ({ ...event, thread: 1, sequence: i + 1, ticks: at(10_000 * i) }))).end()));
  assert.ok(report.row('[runtime stub]').self > 0);
  assert.equal(report.named_share, 0.5);
});
