// The conventions of docs/command-line.md, held against every verb that reads a file.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { first, save, simple } from '../formats/traces.mjs';
import { listEvents } from '../support/events.mjs';
import { root, tracepipeJson } from '../support/tool.mjs';

const shop = join(root, 'examples/shop/demo.nettrace.gz');
const input = (name) => join(root, 'fuzz/inputs', name);
const snapshot = input('gcdump/cycle');
const bare = save(simple({}).events([first({})]).end());

const VIEWS = ['summary', 'top', 'topN', 'tree', 'callers Cart.Total', 'lines', 'threads', 'processes', 'alloc', 'alloc --by line', 'alloc --by stack',
  'gc', 'jit', 'exceptions', 'contention', 'counters'];

const NAME = /^(caller|(caller_)?(function|module|file)|type|name)$/;
// Text of the traced program's own, in which empty is a value.
const VERBATIM = /^(message|tags|unit)$/;

function checkValue(key, value, where) {
  const fits = (condition) => assert.ok(condition, `${where} is ${JSON.stringify(value)}`);
  if (NAME.test(key)) fits(typeof value === 'string');
  else if (/^(caller_)?line$/.test(key)) fits(Number.isInteger(value));
  else if (/_ns$|bytes|^retained$/.test(key)) fits(value === null || Number.isInteger(value));
  else if (/share$|^self$/.test(key)) fits(value === null || (value >= 0 && value <= 1 + 1e-9));
  else fits(VERBATIM.test(key) || (value !== '' && value !== 'none'));
}

function check(value, where) {
  if (value === null || typeof value !== 'object') return;
  for (const [key, member] of Object.entries(value)) {
    if (!Array.isArray(value)) checkValue(key, member, `${where}.${key}`);
    else if (typeof member === 'object') assert.deepEqual(Object.keys(member), Object.keys(value[0]), `the keys of ${where}`);
    check(member, `${where}.${key}`);
  }
}

function checkTable(args, table = 'rows') {
  const result = tracepipeJson(args);
  assert.ok(Array.isArray(result[table]), `${args.join(' ')} has ${table}`);
  check(result, args.join(' '));
  return Object.keys(result);
}

for (const view of VIEWS) {
  test(`report ${view} keeps the conventions, and its keys when there is nothing to show`, () => {
    const keysOf = (trace) => checkTable(['report', trace, ...view.split(' ')]);
    assert.deepEqual(keysOf(bare), keysOf(shop));
    if (!view.startsWith('callers')) for (const name of ['runtime', 'counters']) keysOf(input(`reports/${name}`));
  });
}

test('the other tables keep them', () => {
  for (const trace of [shop, bare]) checkTable(['info', trace], 'event_types');
  checkTable(['diff', shop, shop]);
  checkTable(['heap', 'report', snapshot]);
  checkTable(['heap', 'why', snapshot, '*']);
  checkTable(['heap', 'diff', snapshot, snapshot]);
});

test('a place without a line is the same in every view', () => {
  for (const view of ['lines', 'exceptions']) {
    const row = tracepipeJson(['report', shop, view]).rows.find((each) => !each.line);
    assert.deepEqual([row.file, row.line], ['', 0], view);
  }
  const frames = listEvents(shop, '--stacks', '-n', '2000').flatMap((event) => event.stack);
  check(frames, 'stack');
  assert.ok(frames.some((frame) => frame.function === ''));
});

test('what was not measured is null, not zero', () => {
  const gc = tracepipeJson(['report', bare, 'gc']);
  assert.deepEqual([gc.pauses, gc.pause_max_ns, gc.allocation_basis], [0, null, null]);
  const top = tracepipeJson(['report', bare, 'top']);
  assert.deepEqual([top.samples, top.sampler, top.states], [0, null, null]);
  assert.equal(tracepipeJson(['report', shop, 'callers', 'Cart.Total']).rows[0].self, null);
  assert.equal(tracepipeJson(['info', shop]).damage, null);
});
