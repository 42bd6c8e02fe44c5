// A file that a release wrote must open, whole, in every later one.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, tracepipeJson } from '../support/tool.mjs';

test('the trace of version 1.0 opens whole, with its names', () => {
  const top = tracepipeJson(['report', join(root, 'examples/shop/demo.nettrace.gz'), 'top', '--strict']);
  assert.deepEqual([top.clock, top.samples, top.lost, top.named_share], ['cpu', 3121, 0, 1]);
  assert.equal(top.rows[0].function, 'Shop.Cart.Total');
});
