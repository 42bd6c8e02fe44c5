import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertRuntimeEventsDecoded, countsByType, listEvents } from '../support/events.mjs';
import { judge } from '../support/judge.mjs';
import { corpus, tracepipe, tryTracepipe } from '../support/tool.mjs';

const expectations = Object.entries(JSON.parse(readFileSync(corpus('expected.json'), 'utf8')));

for (const [name, expected] of expectations) {
  test(`${name} has TraceEvent's counts`, () => {
    const { stdout, stderr } = tracepipe(['info', corpus(name), '--json']);
    const info = JSON.parse(stdout);
    const counts = countsByType(info);
    assert.deepEqual([info.complete, info.lost, info.missing_stacks], [expected.complete, expected.lost, 0]);
    if (expected.complete) {
      assert.deepEqual([info.events, counts, stderr], [expected.events, expected.by_type, '']);
      return;
    }
    for (const [type, floor] of Object.entries(expected.by_type)) assert.ok(counts[type] >= floor, type);
    assert.match(stderr, /^[^\n]*cut short at offset \d+[^\n]*\n$/);
    assert.equal(tryTracepipe(['info', corpus(name), '--strict']).status, 2);
  });

  if (Object.keys(expected.by_type).some((type) => type.includes('DotNETRuntime'))) {
    test(`${name}: the runtime's events are named and decoded`, () => {
      assert.ok(assertRuntimeEventsDecoded(corpus(name)) > 0);
    });
  }
}

/** Lifts the members of an unnamed object into its parent, as tracepipe does. */
const lifted = ({ '': unnamed, ...named }) => ({ ...named, ...unnamed });

for (const name of ['perfview-core2.1-linux-x64-tracelogging.netperf', 'perfview-core5.0-win-x64-arraytypes.nettrace']) {
  test(`${name}: self-describing events have TraceEvent's fields and stacks`, () => {
    const own = (event) => !event.provider.startsWith('Microsoft-');
    const ours = listEvents(corpus(name), '--stacks').filter(own);
    const theirs = judge('events', corpus(name)).filter(own);
    assert.ok(ours.length > 0);
    assert.deepEqual(
      ours.map((event) => [event.id, event.fields, event.stack.map((frame) => frame.address)]),
      theirs.map((event) => [event.id, lifted(event.fields), event.stack]),
    );
  });
}

test('stacks are named although the names come last', () => {
  const thrown = listEvents(corpus('filtrace-exceptions.nettrace'), '--event', 'Exception/Start', '--stacks', '-n', '50');
  const frames = thrown.flatMap((event) => event.stack);
  assert.equal(thrown.length, 50);
  assert.ok(frames.length > 50 && frames.every((frame) => frame.function && frame.module));
});

test('events come in time order, which is not the order of the file', () => {
  const file = corpus('diagnostics-trace.nettrace');
  const times = (...options) => listEvents(file, ...options).map((event) => event.time_ns);
  const unsorted = times('--unsorted');
  const sorted = unsorted.toSorted((a, b) => a - b);
  assert.notDeepEqual(unsorted, sorted);
  assert.deepEqual(times(), sorted);
});

test('a heap snapshot is sent to the verb that reads it', () => {
  const { status, stderr } = tryTracepipe(['info', corpus('perfview-test1.gcdump')]);
  assert.equal(status, 2);
  assert.match(stderr, /perfview-test1.gcdump: not a trace.*heap report/);
});
