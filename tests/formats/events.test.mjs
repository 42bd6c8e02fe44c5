// The filters and output formats of `events`, `info` and `convert`.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { listEvents } from '../support/events.mjs';
import { tracepipe, tryTracepipe } from '../support/tool.mjs';
import { join, Trace4, Type, u16, u32, u64, utf16 } from './encode.mjs';
import { at, save } from './traces.mjs';

const MS = 10_000;
const RUNDOWN = 'Microsoft-Windows-DotNETRuntimeRundown';
const HOSTILE = '=cmd|"x",\n\u001b[2J';
const method = (start, name) =>
  join([1, 7, start].map(u64), [0x100, 0, 8].map(u32), ['Shop.Cart', name, 'void  ()'].map(utf16), u16(0));
const text = { fields: { s: u32(Type.string) } };

const bytes = new Trace4()
  .metadata(1, { provider: 'Shop', name: 'Order', ...text })
  .metadata(2, { provider: 'Shop-Extra', name: HOSTILE, ...text })
  .metadata(3, { provider: RUNDOWN, id: 144, version: 1, name: '' })
  .stacks(1, [[0x1010, 0x2010], [0x2020, 0x9000]])
  .events([
    { type: 1, thread: 5, sequence: 1, ticks: at(1 * MS), stack: 1, payload: utf16('a') },
    { type: 1, thread: 5, sequence: 2, ticks: at(3 * MS), stack: 2, payload: utf16('c') },
  ])
  .events([{ type: 2, thread: 6, sequence: 1, ticks: at(2 * MS), payload: utf16(HOSTILE) }])
  .events([0x1000, 0x2000].map((start, i) => ({ type: 3, thread: 7, sequence: i + 1, ticks: at(9 * MS), payload: method(start, ['Total', 'Main'][i]) })))
  .end();
const file = save(bytes, 'shop.nettrace');
const times = (...options) => listEvents(file, ...options).map((event) => event.time_ns / 1e6);

for (const [options, expected] of [
  ['', [1, 2, 3, 9, 9]],
  ['--unsorted', [1, 3, 2, 9, 9]],
  ['-n 2', [1, 2]],
  ['--provider shop', [1, 3]],
  ['--provider Shop*', [1, 2, 3]],
  ['--event order --event 2', [1, 2, 3]],
  ['--event Method/*', [9, 9]],
  ['--from 2ms --to 9ms', [2, 3]],
  ['--thread 6,7', [2, 9, 9]],
  ['--include Cart.Main', [1, 3]],
  ['--include Main --exclude Total', [3]],
]) {
  test(`events ${options}`, () => assert.deepEqual(times(...options.split(' ').filter(Boolean)), expected));
}

test('a filter that matches nothing says so', () => {
  const { stdout, stderr } = tracepipe(['events', file, '--provider', 'Sho']);
  assert.equal(stdout, '');
  assert.match(stderr, /No event matches/);
});

test('text has fields and named stacks, and no control characters', () => {
  const { stdout } = tracepipe(['events', file, '--stacks']);
  assert.match(stdout, /^ +0\.001000s +5 Shop Order s="a"\n +at .*Shop\.Cart\.Total\n +at .*Shop\.Cart\.Main\n/);
  assert.match(stdout, /at 0x9000\n.*DCStopVerbose MethodID=0x1 ModuleID=0x7 MethodStartAddress=0x1000 MethodSize=256/);
  for (const output of [stdout, tracepipe(['info', file]).stdout]) assert.ok(output.includes('[2J') && !output.includes('\u001b'));
});

test('a pipe cannot be read twice for names, and says so', () => {
  assert.match(tracepipe(['events', '-', '--stacks'], { input: bytes }).stderr, /read only once/);
});

test('info as text', () => {
  const { stdout } = tracepipe(['info', file]);
  assert.match(stdout, /nettrace 4, .*, complete\n[^]*Events +5, none lost\n[^]* 2 +Shop +1 +Order\n/);
});

test('jsonl is what events prints', () => {
  tracepipe(['convert', file, '--format', 'jsonl', '--stacks']);
  assert.equal(readFileSync(file.replace('.nettrace', '.jsonl'), 'utf8'), tracepipe(['events', file, '--json', '--stacks']).stdout);
});

function parseCsv(csv) {
  const rows = [[]];
  for (const [, quoted, bare, ending] of csv.matchAll(/(?:"((?:[^"]|"")*)"|([^,"\r\n]*))(,|\r\n)/gy)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? bare);
    if (ending !== ',') rows.push([]);
  }
  const [keys, ...cells] = rows.slice(0, -1);
  return cells.map((row) => Object.fromEntries(keys.map((key, i) => [key, row[i]])));
}

test('csv holds the same events, and no formula', () => {
  const rows = parseCsv(tracepipe(['convert', file, '--format', 'csv', '--stacks', '-o', '-']).stdout);
  assert.deepEqual(
    rows.map((row) => [Number(row.time_ns), row.provider, JSON.parse(row.fields)]),
    listEvents(file).map((event) => [event.time_ns, event.provider, event.fields]),
  );
  assert.match(rows[0].stack, /Total;.*Main$/);
  assert.ok(rows[1].name.startsWith("'=cmd"));
  assert.ok(rows.flatMap(Object.values).every((cell) => !/^[=+@-]/.test(cell)));
});

test('a full disk is an error', () => {
  const { status, stderr } = tryTracepipe(['convert', file, '--format', 'csv', '-o', '/dev/full']);
  assert.equal(status, 2);
  assert.match(stderr, /No space left/);
});
