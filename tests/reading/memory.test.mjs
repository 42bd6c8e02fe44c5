// Finding a type in a heap, and the large object heap in a trace.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertNear, scratch, sum, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { recordScene, startScene } from './support.mjs';

test('heap why takes a type as C# spells it', async (t) => {
  const snapshot = join(scratch(), 'orders.gcdump');
  tracepipe(['heap', 'collect', '-o', snapshot, ...(await startScene(t, 'orders'))]);
  const typesFor = (typed) => [...new Set(tracepipeJson(['heap', 'why', snapshot, typed]).rows.map((row) => row.type))];
  const list = (item) => `System.Collections.Generic.List<${item}>`;
  for (const typed of ['List<Order>', ' list< order > ', 'List<Reading.Order>', list('Order')])
    assert.deepEqual(typesFor(typed), [list('Reading.Order')], typed);
  assert.deepEqual(typesFor('List<int>'), [list('System.Int32')]);
  assert.deepEqual(typesFor('Order[]'), ['Reading.Order[]']);
  assert.deepEqual(typesFor('Order'), ['Reading.Order']);
  assert.deepEqual(typesFor('Dictionary<string, List<Order>>'), [`System.Collections.Generic.Dictionary<System.String,${list('Reading.Order')}>`]);
  assert.equal(tryTracepipe(['heap', 'why', snapshot, 'List<Other.Order>']).status, 2);
  assert.match(tryTracepipe(['heap', 'why', snapshot, 'List<Ordre>']).stderr, /Did you mean List<Order>\?/);
});

const grown = recordScene('grow', 'Microsoft-Windows-DotNETRuntime:0x20019:5');
const report = (...args) => tracepipeJson(['report', grown, ...args]);

test('gc totals by reason, and leads to the large objects', () => {
  const { by_reason, collections, rows } = report('gc');
  assert.equal(sum(by_reason.map((total) => total.count)), collections);
  const totalOf = (reason) => by_reason.find((total) => total.reason === reason);
  assert.equal(totalOf('Induced').count, 1);
  assert.equal(totalOf('AllocLarge').pause_ns, sum(rows.filter((row) => row.reason === 'AllocLarge').map((row) => row.pause_ns)));
  // The last array is still alive.
  assert.ok(rows.find((row) => row.reason === 'Induced').large_object_bytes >= 3_200_000);
  const { stdout } = tracepipe(['report', grown, 'gc']);
  assert.match(stdout, /AllocLarge +allocations on the large object heap/);
  assert.match(stdout, /alloc --heap large/);
});

test('alloc selects a heap', () => {
  const large = report('alloc', '--heap', 'large');
  assert.equal(large.rows[0].type, 'System.Int64[]');
  assertNear(large.bytes, 40 * 8_000_000, 3_000_000);
  const small = report('alloc', '--heap', 'Small', '--type', 'Byte[]');
  assertNear(small.bytes, 40 * 1000 * 1024, 2_000_000);
  assert.equal(report('alloc', '--heap', 'large', '--type', 'Byte[]').bytes, 0);
});

test('the summary blames the caller of Array.Resize', () => {
  assert.match(report('alloc', '--by', 'function').rows[0].function, /^System\.Array\.Resize/);
  assert.match(report().highlights.find(({ view }) => view === 'alloc').text, /% in Reading\.Scenes\.MakeLarge\.$/);
});
