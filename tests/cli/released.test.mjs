// A file that a release wrote must open, whole, in every later one, and a script written for it must keep working.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, tracepipeJson } from '../support/tool.mjs';
import { fixture, keysOf, wordsOf } from './released/interface.mjs';

test('the trace of version 1.0 opens whole, with its names', () => {
  const top = tracepipeJson(['report', join(root, 'examples/shop/demo.nettrace.gz'), 'top', '--strict']);
  assert.deepEqual([top.clock, top.samples, top.lost, top.named_share], ['cpu', 3121, 0, 1]);
  assert.equal(top.rows[0].function, 'Shop.Cart.Total');
});

// These are of examples/shop. The figures are what version 1.0 itself reads from them.
test('its traces of both versions and both samplers open whole', () => {
  for (const [name, version, events, sampler, ns] of [['os-v4', 4, 4586, 'os', 488977952], ['runtime-v6', 6, 12091, 'runtime', 769010276]]) {
    const trace = fixture(`${name}.nettrace.zst`);
    const info = tracepipeJson(['info', trace, '--strict']);
    assert.deepEqual([info.version, info.events, info.lost, info.missing_stacks], [version, events, 0, 0]);
    const top = tracepipeJson(['report', trace, 'top']);
    assert.deepEqual([top.clock, top.sampler, top.sampled_ns], ['cpu', sampler, ns]);
    assert.equal(top.notes.some((note) => note.key === 'frame_pointers' && note.warning), sampler === 'os');
    assert.ok(top.named_share > 0.999 && top.rows.some((row) => row.function === 'Shop.Cart.Total'));
  }
});

test('its heap snapshot and its .mibc open whole', () => {
  const heap = tracepipeJson(['heap', 'report', fixture('shop.gcdump.zst'), '--strict']);
  assert.deepEqual([heap.objects, heap.bytes, heap.rows[0].type, heap.rows[0].retained], [4496, 258976, 'Shop.Product[]', 184154]);
  assert.equal(tracepipeJson(['mibc', 'dump', fixture('shop.mibc')]).rows.length, 1016);
});

const released = JSON.parse(readFileSync(fixture('1.0.json'), 'utf8'));

for (const [part, listNow] of [['options', wordsOf], ['keys', keysOf]]) {
  test(`none of its ${part} is gone or has changed`, () => {
    for (const [command, words] of Object.entries(released[part])) {
      const now = new Set(listNow(command));
      assert.deepEqual(words.split(' ').filter((word) => word && !now.has(word)), [], command);
    }
  });
}
