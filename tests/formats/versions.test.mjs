// Each version of the format, whole and cut, against its generator and against TraceEvent.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { countsByType, listEvents } from '../support/events.mjs';
import { judge, judgeCount, judgeEvents } from '../support/judge.mjs';
import { tracepipe, tracepipeJson } from '../support/tool.mjs';
import { fields4, fields5, join, Trace4, Trace6, Type, u16, u32, u64, utf16, utf8, varint } from './encode.mjs';
import { at, busyTrace, column, EVERY_TYPE, first, GUID, GUID_TEXT, save, simple, withFields } from './traces.mjs';

const NO_GUID = '00000000-0000-0000-0000-000000000000';
const essence = (event) => ({
  ...Object.fromEntries(['time_ns', 'pid', 'thread', 'provider', 'id', 'version', 'level', 'fields'].map((key) => [key, event[key]])),
  activities: [event.activity_id ?? NO_GUID, event.related_activity_id ?? NO_GUID],
  stack: event.stack.map((frame) => frame.address ?? frame),
});
const byTime = (events) => events.map(essence).sort((a, b) => a.time_ns - b.time_ns);

for (const version of [4, 6]) {
  for (const [pointerSize, compressed] of [[8, true], [4, true], [8, false]]) {
    test(`version ${version}, ${pointerSize}-byte pointers, ${compressed ? 'compressed' : 'plain'} headers`, () => {
      const { trace, lost } = busyTrace(version + pointerSize, { version, pointerSize, compressed });
      const file = save(trace.end());
      const info = tracepipeJson(['info', file]);
      const theirs = judgeCount(file);
      assert.deepEqual([info.version, info.complete, info.events, info.lost], [version, true, trace.eventEnds.length, lost]);
      assert.deepEqual([theirs.complete, theirs.lost, theirs.by_type], [true, lost, countsByType(info)]);
      assert.deepEqual([info.start, info.pid, info.processors], ['2024-02-29T13:14:15.160Z', 77, 4]);
      // TraceEvent misorders plain headers, whose sorted bit it inverts.
      assert.deepEqual(listEvents(file, '--stacks').map(essence), byTime(judgeEvents(file)));
    });
  }

  test(`version ${version}, cut anywhere, yields every complete event`, () => {
    const { trace } = busyTrace(99, { version });
    const bytes = trace.end();
    const edges = trace.eventEnds.filter((_, i) => i % 3 === 0).flatMap((end) => [end - 1, end]);
    const spread = Array.from({ length: 150 }, (_, i) => bytes.length - 1 - Math.floor((i * (bytes.length - 130)) / 150));
    const cuts = [...edges, ...spread];
    const files = cuts.map((size) => save(bytes.subarray(0, size)));
    const verdicts = judge('count', ...files);
    cuts.forEach((size, i) => {
      const { stdout, stderr } = tracepipe(['info', files[i], '--json']);
      const info = JSON.parse(stdout);
      assert.equal(info.events, trace.eventEnds.filter((end) => end <= size).length, `cut at ${size}`);
      assert.match(stderr, new RegExp(`^[^\n]*cut short at offset ${size}\\.[^\n]*\n$`));
      assert.deepEqual([info.complete, verdicts[i].complete], [false, false]);
      // TraceEvent gives up what it was holding back to sort.
      assert.ok(info.events >= verdicts[i].events && info.lost >= verdicts[i].lost);
    });
    for (const i of [edges.length + 20, edges.length + 70]) {
      const theirs = judgeEvents(files[i]).map(essence);
      assert.ok(theirs.length > 0);
      assert.deepEqual(listEvents(files[i], '--stacks').map(essence).slice(0, theirs.length), theirs);
    }
  });
}

test('every field type of version 6', () => {
  const file = save(withFields(EVERY_TYPE));
  const [event] = listEvents(file);
  assert.deepEqual(event.fields, column(EVERY_TYPE, 2));
  assert.equal(event.undecoded, undefined);
  assert.deepEqual(judgeEvents(file)[0].fields, event.fields);
});

test('arrays located elsewhere in the payload', () => {
  const file = save(withFields({
    relative: [[Type.relLoc, Type.u16], [u16(4), u16(4)]],
    absolute: [[Type.dataLoc, Type.u8], [u16(12), u16(3), u16(5), u16(6), 7, 8, 9]],
  }));
  const [event] = listEvents(file);
  assert.deepEqual([event.fields, event.undecoded], [{ relative: [5, 6], absolute: [7, 8, 9] }, undefined]);
  assert.deepEqual(judgeEvents(file)[0].fields, event.fields);
});

test('decimals', () => {
  const decimal = (flags, digits) => [Type.decimal, [u32(flags), u32(digits >> 64n), u64(digits)]];
  const file = save(withFields({ small: decimal(0x80030000, 25n), largest: decimal(0, 2n ** 96n - 1n) }));
  assert.deepEqual(listEvents(file)[0].fields, { small: '-0.025', largest: '79228162514264337593543950335' });
});

test('the tags of version 5, and padded rows', () => {
  const pairs = [u32(Type.array), u32(Type.object), fields5({ k: u32(Type.string) })];
  const trace = new Trace4()
    .metadata(1, { tags: [[1, 2], [99, u64(0)], [2, fields5({ pairs, last: u32(Type.u8) })]] })
    .metadata(2, { fields: { outer: [u32(Type.object), fields4({ inner: u32(Type.u8) })] } })
    .events([first({ payload: join(u16(1), utf16('a'), 5) }), first({ type: 2, sequence: 2, payload: join(6) })], { compressed: false, pad: true });
  assert.deepEqual(listEvents(save(trace.end())).map((event) => event.fields), [{ pairs: [{ k: 'a' }], last: 5 }, { outer: { inner: 6 } }]);
});

test('labels, and thread ids of 64 bits', () => {
  const labels = [[1, GUID], [3, GUID], [4, u64(0xabc)], [5, utf8('user'), utf8('é')], [6, utf8('n'), varint(-5)]];
  const trace = new Trace6().thread(1, { id: 2n ** 63n + 1n }).metadata(1).labels(7, [labels]).events([first({ labels: 7 })]);
  const { stdout } = tracepipe(['events', save(trace.end()), '--json']);
  assert.match(stdout, /"thread":9223372036854775809,/);
  assert.equal(JSON.parse(stdout).activity_id, GUID_TEXT);
  assert.deepEqual(JSON.parse(stdout).labels, { trace_id: GUID.toString('hex'), span_id: '0000000000000abc', user: 'é', n: '-5' });
});

test('ids are defined anew after a sequence point flushes them', () => {
  const trace = simple({ name: 'Before' }).events([first()]).sequencePoint(at(2), [[1, 1]], 3)
    .thread(1, { id: 500 }).metadata(1, { id: 2, name: 'After' }).events([first({ ticks: at(3) })]);
  const file = save(trace.end());
  const seen = (events) => events.map((event) => [event.name, event.thread]);
  assert.deepEqual(seen(listEvents(file)), [['Before', 1], ['After', 500]]);
  assert.deepEqual(seen(judgeEvents(file)), seen(listEvents(file)));
  assert.equal(tracepipeJson(['info', file]).lost, 0);
});

test("the runtime's pointers follow the trace's size", () => {
  const trace = new Trace4({ pointerSize: 4 })
    .metadata(1, { provider: 'Microsoft-Windows-DotNETRuntime', id: 19, name: '' })
    .events([first({ payload: join(u32(0), u32(2), u16(9), [0xfffffff0, 1, 32, 2].map(u32)) })]);
  const [event] = listEvents(save(trace.end()));
  assert.equal(event.name, 'GC/BulkEdge');
  assert.deepEqual(event.fields.Values, [{ Value: '4294967280', ReferencingFieldID: 1 }, { Value: '32', ReferencingFieldID: 2 }]);
});

for (const [what, sequences, lost] of [
  ['a gap', [1, 2, 5], 2],
  ["a thread's first events", [4, 5], 3],
  ['numbers that wrap', [2 ** 31 - 1, 2 ** 32 - 2, 2 ** 32 - 1, 0, 1, 3], 2 ** 32 - 4 + 1],
  ['a new thread with an old id', [1, 2, 3, 1, 2], 0],
]) {
  test(`lost events: ${what}`, () => {
    const trace = new Trace4().metadata(1).events(sequences.map((sequence) => first({ sequence })));
    assert.equal(tracepipeJson(['info', save(trace.end())]).lost, lost);
  });
}

test('a run of like events is counted as it is listed, whole or cut', () => {
  let ticks = at(0);
  const step = (i) => (i % 41 === 0 ? 20_000 : (i * 37) % 300);
  const run = (from) => Array.from({ length: 200 }, (_, i) => first({ sequence: from + i, ticks: (ticks += step(i)), payload: u32(-i) }));
  const bytes = simple({ fields: { n: Type.i32 } }).events(run(1)).events(run(204)).end();
  for (let cut = 0; cut < 14; cut++) {
    const file = save(bytes.subarray(0, bytes.length - cut));
    const info = tracepipeJson(['info', file]);
    const events = listEvents(file);
    assert.deepEqual([info.events, info.duration_ns, info.lost], [events.length, events.at(-1).time_ns, 3]);
  }
});
