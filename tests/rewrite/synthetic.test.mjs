// What the corpus lacks: version 6, losses, labels, 4-byte pointers, several processes.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Type, u32, u64 } from '../formats/encode.mjs';
import { at, busyTrace, EVERY_TYPE, first, save, simple, withFields } from '../formats/traces.mjs';
import { listEvents } from '../support/events.mjs';
import { judgeCount, judgeEvents } from '../support/judge.mjs';
import { tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';

function rewrite(file, ...options) {
  const out = `${file}.out.nettrace`;
  return { out, stderr: tracepipe(['slice', file, '-o', out, ...options]).stderr };
}

for (const [version, pointerSize] of [[4, 4], [6, 4], [6, 8]]) {
  test(`version ${version} with ${pointerSize}-byte pointers comes through whole`, () => {
    const { trace, lost } = busyTrace(version + pointerSize, { version, pointerSize });
    const file = save(trace.end());
    const { out } = rewrite(file);
    assert.equal(tracepipeJson(['info', out]).version, version);
    assert.deepEqual(listEvents(out, '--stacks'), listEvents(file, '--stacks'));
    assert.deepEqual(judgeEvents(out), judgeEvents(file));
    assert.deepEqual([judgeCount(out).lost, tracepipeJson(['info', out]).lost], [lost, lost]);
  });
}

test('every type of field comes through version 6, and version 4 says what it drops', () => {
  const file = save(withFields(EVERY_TYPE));
  assert.deepEqual(listEvents(rewrite(file).out), listEvents(file));
  const { out, stderr } = rewrite(file, '--nettrace-version', '4');
  assert.match(stderr, /field descriptions do not fit: 1\. --nettrace-version 6/);
  assert.equal(judgeEvents(out)[0].payload_bytes, judgeEvents(file)[0].payload_bytes);
});

test('a slice shows only the losses that may be its own', () => {
  const second = 10_000_000;
  const event = (thread, sequence, seconds) => first({ thread, sequence, ticks: at(seconds * second), payload: u32(0) });
  const file = save(
    simple({ fields: { n: Type.i32 } })
      .thread(2)
      .events([event(1, 1, 1), event(1, 2, 2), event(1, 13, 3), event(1, 14, 4), event(1, 15, 5)])
      .events([event(2, 1, 1), event(2, 2, 4), event(2, 103, 5)])
      .end(),
  );
  for (const [options, events, lost] of [
    [[], 8, 110],
    [['--to', '1500ms'], 2, 0],
    [['--from', '2s', '--to', '3500ms'], 2, 10],
    [['--from', '3500ms'], 4, 100],
    [['--thread', '1'], 5, 10],
  ]) {
    const count = judgeCount(rewrite(file, ...options).out);
    assert.deepEqual([count.events, count.lost], [events, lost], options.join(' '));
  }
});

// Version 4 has no way to show TraceEvent the first of them.
for (const [version, judged] of [['4', 43], ['6', 44]]) {
  test(`TraceEvent counts the losses of a thread that has no event, in version ${version}`, () => {
    const file = save(simple({}).thread(2).events([first({})]).sequencePoint(at(10), [[2, 44]]).end());
    const { out } = rewrite(file, '--nettrace-version', version);
    assert.deepEqual([judgeCount(out).lost, tracepipeJson(['info', out]).lost], [judged, 44]);
  });
}

test("a slice holds only its part of a thread's CPU time", () => {
  const second = 10_000_000;
  const readings = [100, 500, 1300, 1500, 1900];
  const file = save(
    simple({ provider: 'Tracepipe', id: 3, name: 'ThreadCpuTime', fields: { Thread: Type.u64, CpuNs: Type.u64 } })
      .events(readings.map((cpu, i) => first({ sequence: i + 1, ticks: at(i * second), payload: Buffer.concat([u64(7), u64(cpu)]) })))
      .end(),
  );
  const sliced = (...options) => listEvents(rewrite(file, ...options).out).map((event) => Number(event.fields.CpuNs));
  assert.deepEqual(sliced(), readings);
  assert.deepEqual(sliced('--from', '1750ms', '--to', '2500ms'), [100, 100, 300, 400, 400]);
});

test('a cut trace is repaired for TraceEvent, with a warning', () => {
  const { trace } = busyTrace(5, { version: 4 });
  const file = save(trace.end().subarray(0, trace.eventEnds[30] + 1));
  assert.equal(judgeCount(file).complete, false);
  const { stderr } = tracepipe(['convert', file, '--format', 'nettrace']);
  assert.match(stderr, /cut short/);
  const repaired = judgeCount(file.replace('.nettrace', '.converted.nettrace'));
  assert.deepEqual([repaired.complete, repaired.events], [true, 31]);
});

test('failures are explained, and spoil no file', () => {
  const bytes = busyTrace(1).trace.end();
  const file = save(bytes);
  const junk = save(Buffer.from('not a trace at all'));
  for (const [args, status, message] of [
    [['slice', file], 3, /-o part.nettrace/],
    [['slice', file, '-o', file], 3, /input/],
    [['slice', file, '-o', '/dev/full'], 2, /\/dev\/full.*space/],
    [['slice', junk, '-o', `${junk}.out`], 2, /not a trace/],
    [['convert', file, '--format', 'nettrace', '--include', 'Main', '-o', `${file}.out`], 0, /no sample matches.*--provider/],
    [['slice', junk, '--include', 'Main', '-o', `${junk}.out`], 2, /not a trace/],
    [['slice', file, '-o', `${file}.out`, '--provider', 'Nobody'], 0, /no event matches/],
  ]) {
    const result = tryTracepipe(args);
    assert.match(result.stderr, message);
    assert.equal(result.status, status, args.join(' '));
  }
  assert.ok(readFileSync(file).equals(bytes) && !existsSync(`${junk}.out`));
});
