// Samples and symbols as `dotnet-trace collect-linux` writes them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { listEvents } from '../support/events.mjs';
import { judge } from '../support/judge.mjs';
import { tracepipeJson } from '../support/tool.mjs';
import { join, sized16, START_TICKS, Trace6, varuint } from './encode.mjs';
import { save } from './traces.mjs';

const [PROCESS, MAPPING, SYMBOL, CPU] = [1, 2, 3, 4];
const [APP, OTHER] = [1, 2];
const KERNEL = 0xffffffff81000000n;

/** Each leaf that is sampled: its thread, address, weight, function and module. */
const LEAVES = [
  [APP, 0x1010, 1, 'Shop.Cart.Total', 'Shop'],
  [APP, 0x11ff, 2, 'Shop.Cart.Total', 'Shop'], // another tier, at its last byte
  [APP, 0x1210, 4, 'Interop+Sys.Shutdown', 'System.Net.Sockets'],
  [APP, 0x5010, 5, 'memcpy', 'libc.so.6'],
  [OTHER, 0x5010, 1, 'memcpy', 'libc.so.6'], // through the mapping that both share
  [APP, KERNEL + 0x10n, 7, '[vmlinux]', 'vmlinux'],
];

function universalTrace() {
  const trace = new Trace6();
  for (const [type, name] of [[PROCESS, 'ExistingProcess'], [MAPPING, 'ProcessMapping'], [SYMBOL, 'ProcessSymbol']]) {
    trace.metadata(type, { provider: 'Universal.System', id: { [PROCESS]: 0, [MAPPING]: 3, [SYMBOL]: 4 }[type], name });
  }
  trace.metadata(CPU, { provider: 'Universal.Events', id: 1, name: 'cpu' });
  trace.thread(APP, { id: 100, pid: 100 }).thread(OTHER, { id: 200, pid: 200 });
  trace.stacks(1, LEAVES.map(([, address]) => [address]));

  const event = (thread, type, ...values) => ({
    thread, type, payload: join(values.map((value) => (typeof value === 'string' ? sized16(Buffer.from(value)) : varuint(value)))),
  });
  const events = [
    event(APP, PROCESS, 100, 'shop', ''),
    event(OTHER, PROCESS, 200, 'other', ''),
    event(APP, MAPPING, 1, 0x1000, 0x2000, 0, '/memfd:doublemapper (deleted)', 0),
    event(APP, MAPPING, 2, 0x5000, 0x6000, 0, '/lib/libc.so.6', 0),
    event(OTHER, MAPPING, 2, 0x5000, 0x6000, 0, '/lib/libc.so.6', 0),
    event(APP, MAPPING, 3, KERNEL, KERNEL + 0x1000n, 0, 'vmlinux', 0),
    event(APP, SYMBOL, 1, 1, 0x1000, 0x10ff, 'instance int32[] [Shop] Shop.Cart::Total(int32)[QuickJitted]'),
    event(APP, SYMBOL, 2, 1, 0x1100, 0x11ff, 'instance int32[] [Shop] Shop.Cart::Total(int32)[OptimizedTier1]'),
    event(APP, SYMBOL, 3, 1, 0x1200, 0x12ff, 'valuetype [Net]Error [System.Net.Sockets] Interop+Sys::Shutdown(class [Net]Handle)[Optimized]'),
    event(APP, SYMBOL, 4, 2, 0x5000, 0x50ff, 'memcpy'),
    event(APP, SYMBOL, 5, 3, 0, -1, 'hidden_kernel_symbol'),
    ...LEAVES.map(([thread, , weight], i) => ({ ...event(thread, CPU, weight), stack: i + 1 })),
  ];
  const sequences = { [APP]: 0, [OTHER]: 0 };
  return save(trace.events(events.map((row, i) => ({ ...row, ticks: START_TICKS + 1000 * i, sequence: ++sequences[row.thread] }))).end());
}

test('universal samples are weighed, and named without tiers or signatures', () => {
  const report = tracepipeJson(['report', universalTrace(), 'top']);
  assert.deepEqual([report.clock, report.samples, report.named_share], ['cpu', LEAVES.length, 1]);
  assert.deepEqual(report.rows.map((row) => [row.function, row.module, row.self]), [
    ['[vmlinux]', 'vmlinux', 0.35], ['memcpy', 'libc.so.6', 0.3], ['Interop+Sys.Shutdown', 'System.Net.Sockets', 0.2], ['Shop.Cart.Total', 'Shop', 0.15],
  ]);
});

test('universal symbols cover the addresses that TraceEvent gives them', () => {
  const file = universalTrace();
  const ours = listEvents(file, '--event', 'cpu', '--stacks').map(({ stack }) => stack[0].function ?? '');
  assert.deepEqual(ours, LEAVES.map(([, , , name]) => name.replace(/^\[.*/, '')));
  assert.deepEqual(ours, judge('samples', file).map(({ method }) => method.replace('::', '.').replace(/\(.*/, '')));
});
