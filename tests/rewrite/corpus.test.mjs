// TraceEvent reads every conversion and slice of the corpus.
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { judge } from '../support/judge.mjs';
import { corpus, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';

const folder = scratch();
const expectations = Object.entries(JSON.parse(readFileSync(corpus('expected.json'), 'utf8')));
const SAMPLES = 'Microsoft-DotNETCore-SampleProfiler';

/** Runs a verb that writes a trace, and returns the file. */
function write(name, label, verb, ...options) {
  const out = join(folder, `${name}.${label}.nettrace`);
  tracepipe([verb, corpus(name), '-o', out, ...options]);
  return out;
}

const convert = (name, version) => write(name, `v${version}`, 'convert', '--format', 'nettrace', '--nettrace-version', version);
const rundown = (types) => Object.entries(types).filter(([type]) => type.includes('Rundown'));

for (const [name, expected] of expectations) {
  test(`${name}, converted and sliced`, () => {
    const info = tracepipeJson(['info', corpus(name)]);
    const middle = `${Math.round(info.duration_ns / 2e6) + 1}ms`;
    const files = [
      convert(name, '4'),
      convert(name, '6'),
      write(name, 'early', 'slice', '--to', middle),
      write(name, 'late', 'slice', '--from', middle, '--nettrace-version', '6'),
      write(name, 'samples', 'slice', '--provider', SAMPLES),
    ];
    const counts = judge('count', ...files);
    for (const count of counts) assert.deepEqual([count.error, count.out_of_order], [null, 0]);
    const [v4, v6, early, late, samples] = counts;

    assert.deepEqual([v4.events, v4.lost], [info.events, expected.lost]);
    assert.deepEqual(v6, v4);
    if (expected.complete) assert.deepEqual(v4.by_type, expected.by_type);

    // Each event is in one half, or in both if it names something.
    for (const [type, count] of Object.entries(v4.by_type)) {
      const halves = [early, late].map((half) => half.by_type[type] ?? 0);
      assert.ok(halves[0] + halves[1] === count || halves.every((half) => half === count), type);
    }
    for (const slice of [early, late, samples]) {
      assert.deepEqual(rundown(slice.by_type).sort(), rundown(v4.by_type).sort());
      assert.ok(slice.lost <= expected.lost);
    }
    assert.equal(samples.by_type[`${SAMPLES}/0`], v4.by_type[`${SAMPLES}/0`]);
    if (name.endsWith('.nettrace')) assert.ok(statSync(files[0]).size < 1.1 * statSync(corpus(name)).size);
  });
}

for (const name of [
  'perfview-core2.1-linux-x64-tracelogging.netperf',
  'perfview-core5.0-win-x64-arraytypes.nettrace',
  'msperftools-gc-threads-exception.nettrace',
]) {
  test(`${name} keeps each event's name, fields, time and stack`, () => {
    const events = (file) => judge('events', file, '20');
    const original = events(corpus(name));
    for (const version of ['4', '6']) {
      const copy = events(convert(name, version));
      assert.equal(copy.length, original.length);
      copy.forEach((event, i) => {
        assert.ok(Math.abs(event.time_ns - original[i].time_ns) <= 1);
        // For NetPerf, TraceEvent reads the related activity id from the wrong place.
        const aside = { time_ns: 0, ...(name.endsWith('.netperf') && { related_activity_id: '' }) };
        assert.deepEqual({ ...event, ...aside }, { ...original[i], ...aside });
      });
    }
  });
}

test('a slice reports what the whole trace reports for that part', () => {
  const name = 'dotnetdiag-net5-webapp.nettrace';
  const [{ thread }] = tracepipeJson(['report', corpus(name), 'threads']).rows;
  for (const filter of [['--from', '2s', '--to', '4s'], ['--thread', String(thread)]]) {
    const top = (file) => tracepipeJson(['report', file, 'top', '--state', 'all', ...filter]);
    const file = write(name, 'part', 'slice', ...filter);
    const [part, whole] = [top(file), top(corpus(name))];
    assert.ok(whole.samples > 100 && statSync(file).size < statSync(corpus(name)).size);
    assert.deepEqual([part.samples, part.named_share], [whole.samples, whole.named_share]);
    assert.equal(part.rows[0].function, whole.rows[0].function);
  }
});
