// What the library writes, as TraceEvent and our own reader see it.
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { jsonLines, judge, judgeCount, judgeEvents } from '../support/judge.mjs';
import { run, runOk, scratch, tracepipe, tracepipeJson, until } from '../support/tool.mjs';
import { launchSubject, record, recording, subject } from './support.mjs';

const VERSIONS = [4, 6];
const NO_ACTIVITY = '00000000-0000-0000-0000-000000000000';
const PLAIN = { EventPipeEnableStackwalk: 0, EventPipeRundown: 0 };

const ourEvents = (file) => jsonLines(tracepipe(['events', file, '--json']).stdout);
const ofTest = (events) => events.filter((event) => event.provider === 'Test');
const keptByUs = (info) => info.event_types.find((type) => type.provider === 'Test')?.count ?? 0;

for (const version of VERSIONS) {
  test(`every kind of field, and spans, in version ${version}`, () => {
    const { file, stderr } = record(['fields'], 'Test,Microsoft-Windows-DotNETRuntime', { EventPipeFormat: version });
    assert.equal(stderr, '');
    assert.equal(tracepipeJson(['info', file]).version, version);
    const all = judgeEvents(file);
    const [numbers, mixed, arrays, shape, outer, inner, inside, innerEnd, outerEnd, outside] = ofTest(all);
    assert.deepEqual(
      [numbers.id, numbers.version, numbers.opcode, numbers.level, numbers.keywords], [10, 3, 11, 3, '9223372036854775809']);
    const expected = [
      { yes: true, i8: -8, u8: 200, i16: -16, u16: 60000, i32: -(2 ** 31), u32: 2 ** 32 - 1, i64: '-9223372036854775808', u64: '18446744073709551615', f64: 0.25 },
      { text: 'Zoë 😀 \uFFFD', missing: '', part: 'abc', f32: 1.5, guid: '04030201-0605-0807-090a-0b0c0d0e0f10', outer: { x: 7, inner: { x: 'deep' } }, pointer: '4660' },
      { shorts: [1, -2, 3], words: ['one', '', 'three'], flags: [true, false], none: [] },
      { points: [{ name: 'a', x: 1 }, { name: 'b', x: -2 }], last: 9 },
    ];
    assert.deepEqual([numbers, mixed, arrays, shape].map((event) => event.fields), expected);
    assert.deepEqual(ofTest(ourEvents(file)).slice(0, 4).map((event) => event.fields), expected);

    assert.deepEqual([outer, inner, innerEnd, outerEnd].map((event) => event.name), ['job/Start', 'job/Start', 'job/Stop', 'job/Stop']);
    assert.equal(new Set([outer.activity_id, inner.activity_id, NO_ACTIVITY]).size, 3);
    assert.equal(inner.related_activity_id, outer.activity_id);
    assert.deepEqual([inside, innerEnd, outerEnd, outside].map((event) => event.activity_id),
      [inner.activity_id, inner.activity_id, outer.activity_id, NO_ACTIVITY]);
    assert.equal(inside.related_activity_id, NO_ACTIVITY);
    assert.equal(all.find((event) => event.name === 'TypeLoad/Stop').fields.TypeName, 'Shop.Cart');
  });
}

test('events that share an id are all read right, and the later ones say so in their names', () => {
  const round = [
    [1, 'pair', { writer: 1, number: 2 }],
    [65531, 'paid_DUPLICATE_ID_1', { amount: 9.5 }],
    [65530, 'newer_DUPLICATE_ID_1', { text: 'text' }],
    [1, 'pair', { writer: 3, number: 4 }],
    [65529, 'loud_DUPLICATE_ID_1', { volume: 11 }],
    [2, 'jobStart', { title: 'title' }],
    [3, 'jobStop', {}],
    [65528, 'after_span_DUPLICATE_ID_3', { count: 5 }],
  ];
  for (const version of VERSIONS) {
    const { file } = record(['duplicates'], 'Test', { ...PLAIN, EventPipeFormat: version });
    for (const events of [judgeEvents(file), ourEvents(file)]) {
      const read = events.filter((event) => /^test$/i.test(event.provider)).map(({ id, name, fields }) => [id, name.replace('/', ''), fields]);
      assert.deepEqual(read, [...round, ...round]);
    }
  }
});

test('kept plus lost equals written, from 1 to 64 threads in 1 MB', () => {
  const WRITTEN = 640_000;
  const runs = VERSIONS.flatMap((version) => [[1, 0], [4, 0], [64, 0], [64, 1]].map(([threads, blocks]) => ({
    threads, blocks,
    ...record(['flood', threads, WRITTEN / threads], 'Test',
      { ...PLAIN, EventPipeFormat: version, EventPipeCircularMB: 1, EventPipeBufferingMode: blocks }),
  })));
  const counts = judge('count', ...runs.map((run) => run.file));
  for (const [at, { file, threads, blocks }] of runs.entries()) {
    const [theirs, ours] = [counts[at], tracepipeJson(['info', file])];
    assert.deepEqual([theirs.complete, theirs.out_of_order, theirs.by_type['Test/1'] + theirs.lost], [true, 0, WRITTEN]);
    assert.deepEqual([ours.complete, keptByUs(ours), ours.lost], [true, theirs.by_type['Test/1'], theirs.lost]);
    if (blocks) assert.deepEqual([ours.lost, Object.values(theirs.threads).filter((thread) => thread.events === WRITTEN / threads).length], [0, threads]);
  }
  assert.ok(counts.some((count) => count.lost > 0), 'some run must overflow');
});

test("each thread's events are read in the order that it wrote them", () => {
  for (const version of VERSIONS) {
    const { file } = record(['flood', 16, 4000], 'Test', { ...PLAIN, EventPipeFormat: version, EventPipeCircularMB: 1 });
    for (const events of [judgeEvents(file), ourEvents(file)]) {
      const last = new Map();
      for (const { thread, fields } of ofTest(events)) {
        const before = last.get(thread) ?? { writer: fields.writer, number: -1 };
        assert.ok(fields.writer === before.writer && fields.number > before.number);
        last.set(thread, fields);
      }
      assert.ok(last.size > 1);
    }
  }
});

test('the default buffer drops nothing, at under 12 bytes an event', () => {
  const { file } = record(['flood', 2, 1_000_000], 'Test', PLAIN);
  const info = tracepipeJson(['info', file]);
  assert.deepEqual([keptByUs(info), info.lost], [2_000_000, 0]);
  assert.ok(statSync(file).size <= 12 * 2_000_000);
});

test('timestamps are those of the monotonic clock, with and without the cycle counter', () => {
  const START_TICKS_OFFSET = 69;
  const TOLERANCE_NS = 5000n;
  for (const CycleCounter of [0, 1]) {
    const { file } = record(['clock', 400], 'Test', { ...PLAIN, CycleCounter });
    const start = readFileSync(file).readBigUInt64LE(START_TICKS_OFFSET);
    const events = ofTest(ourEvents(file));
    assert.equal(events.length, 400);
    for (const [at, event] of events.slice(0, -1).entries()) {
      const time = start + BigInt(event.time_ns);
      const [before, after] = [event, events[at + 1]].map((reading) => BigInt(reading.fields.before_ns));
      assert.ok(time > before - TOLERANCE_NS && time < after + TOLERANCE_NS, `${time} is not within ${before} to ${after}`);
    }
  }
});

test('stacks follow frame pointers, stop at a wild one, and can be supplied', () => {
  const [ten, deep, ...rest] = ofTest(judgeEvents(record(['stacks'], 'Test').file)).map((event) => event.stack);
  assert.equal(ten.filter((frame) => frame === ten[1]).length, 9);
  assert.ok(ten.length >= 12);
  assert.equal(deep.length, 128);
  assert.deepEqual(rest.pop(), ['0xabc0']);
  assert.deepEqual(rest.map((stack) => stack.length), [2, 2, 2, 2, 2, 2]);
});

test('memory stays flat while threads and stacks keep changing', () => {
  for (const version of VERSIONS) {
    const { file, stdout } = record(['churn', 1200, 200], 'Test', { EventPipeFormat: version, EventPipeCircularMB: 1, EventPipeBufferingMode: 1 });
    const peaksKiB = stdout.trim().split('\n').map(Number);
    assert.ok(peaksKiB[3] - peaksKiB[1] < 3000, `peaks of ${peaksKiB} KiB`);
    const count = judgeCount(file);
    assert.deepEqual([count.complete, count.lost, count.out_of_order, count.by_type['Test/1']], [true, 0, 0, 4800 * 200]);
  }
});

test('a killed program leaves its events, with the names of their stacks', async (t) => {
  const file = join(scratch(), 'killed.nettrace');
  const job = await launchSubject(t, ['ticker', 1], recording(file, 'Test'));
  await until(() => statSync(file).size > 4000, 'events in the file');
  job.kill();
  await job.exited;
  const events = ourEvents(file);
  const named = events.findIndex((event) => event.fields.MethodName === 'tick');
  assert.ok(named >= 0 && named < events.findIndex((event) => event.fields.writer === 0));
  assert.equal(tracepipeJson(['info', file]).complete, false);
});

test('a forked child leaves the trace and socket alone, and can start its own', async (t) => {
  const folder = scratch();
  const job = await launchSubject(t, ['family'], recording(join(folder, 'a.nettrace'), 'Test'));
  assert.ok(statSync(job.socket).isSocket());
  assert.equal(await job.finish(), 0);
  const child = parseInt(job.stdout);
  const written = (name) => ofTest(ourEvents(join(folder, name))).map(({ pid, thread, fields }) => [pid, thread, fields.writer]);
  assert.deepEqual(written('a.nettrace'), [[job.pid, job.pid, 0], [job.pid, job.pid, 0]]);
  assert.deepEqual(written(`a.${child}.nettrace`), [[child, child, 2]]);
});

test('a full disk or a failed allocation does the program no harm', () => {
  const env = recording(join(scratch(), 'full.nettrace'), 'Test', { EventPipeBufferingMode: 1, EventPipeCircularMB: 1 });
  assert.equal(runOk('sh', ['-c', 'ulimit -f 100; exec "$0" flood 2 200000', subject()], { env }).stderr, '');
  assert.equal(statSync(env.TRACEPIPE_EventPipeOutputPath).size, 100 * 512);
  assert.ok(Number(runOk(subject(), ['starved'], { env: { TMPDIR: scratch() } }).stdout) > 80);
});

test('exit() neither hangs after a crash inside the library, nor frees a counter under other threads', () => {
  assert.equal(run('timeout', ['10', subject(), 'crash']).status, constants.signals.SIGSEGV);
  assert.equal(runOk(subject(), ['leave']).stdout, 'kept\n');
});
