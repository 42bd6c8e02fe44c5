// Finding a type in a heap, and the large object heap in a trace.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratch, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { startScene } from './support.mjs';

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
