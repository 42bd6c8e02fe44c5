// Other tools' snapshots, judged by dotnet-gcdump.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { binary, corpus, runOk, scratch, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { stockReport } from './support.mjs';

const folder = scratch();

for (const name of ['gcdumpanalyze-test1', 'heapview-monovm', 'ocvs-post1GC', 'perfview-test1']) {
  test(`${name} agrees with dotnet-gcdump, which reads our copy`, () => {
    const file = corpus(`${name}.gcdump`);
    const theirs = stockReport(file);
    const ours = tracepipeJson(['heap', 'report', file]);
    assert.deepEqual([ours.complete, ours.objects, ours.bytes], [true, theirs.objects, theirs.bytes]);
    const comparable = ours.rows.filter((row) => theirs.counts.has(row.type));
    assert.ok(comparable.length > 0.9 * ours.rows.length);
    for (const row of comparable) assert.equal(row.count, theirs.counts.get(row.type), row.type);

    const copy = join(folder, `${name}.gcdump`);
    tracepipe(['convert', file, '--format', 'gcdump', '-o', copy]);
    const again = stockReport(copy);
    assert.deepEqual([again.objects, again.bytes], [theirs.objects, theirs.bytes]);
    assert.deepEqual(tracepipeJson(['heap', 'diff', file, copy]).rows, []);
  });
}

test('types that the runtime did not name are declared', () => {
  for (const name of ['ocvs-post1GC.gcdump', 'ocvs-post1GC.nettrace']) {
    assert.match(tracepipe(['heap', 'report', corpus(name)]).stdout, /7\d\.\d% of the bytes .* did not name/);
  }
});

test('a .gcdump opens compressed and from a pipe, and a verb for traces points to heap report', () => {
  const file = corpus('heapview-monovm.gcdump');
  const plain = tracepipeJson(['heap', 'report', file]);
  const zipped = join(folder, 'whole.gz');
  writeFileSync(zipped, gzipSync(readFileSync(file)));
  assert.deepEqual(tracepipeJson(['heap', 'report', zipped]), plain);
  const inPieces = '{ head -c 50 "$1"; sleep 0.1; tail -c +51 "$1"; } | "$0" heap report - --json';
  assert.deepEqual(JSON.parse(runOk('sh', ['-c', inPieces, binary, file]).stdout), plain);
  const page = (input) => tracepipe(['view', '-', '-o', '-'], { input }).stdout;
  assert.equal(page(readFileSync(zipped)), page(readFileSync(file)));
  assert.notEqual(page(readFileSync(zipped)), page(readFileSync(corpus('ocvs-post1GC.gcdump'))));
  for (const input of [file, zipped]) assert.match(tryTracepipe(['report', input]).stderr, /use `tracepipe heap report`/);
});

test('the diff of a heap that shrank leads with what shrank most', () => {
  const files = ['ocvs-post1GC.gcdump', 'heapview-monovm.gcdump'].map((name) => corpus(name));
  const [there, back] = [files, [...files].reverse()].map((pair) => tracepipeJson(['heap', 'diff', ...pair]).rows[0]);
  assert.deepEqual([back.type, back.bytes], [there.type, -there.bytes]);
});

test('the summary of a trace leads with its snapshot', () => {
  assert.match(tracepipe(['report', corpus('ocvs-post1GC.nettrace')]).stdout, /^.*\n +heap +.*snapshot[^]*Next: tracepipe heap report/);
  assert.doesNotMatch(tracepipe(['report', corpus('filtrace-jit.nettrace')]).stdout, /snapshot/);
});

test('unusable input gets the file, the cause and a remedy', () => {
  const cut = join(folder, 'cut.gcdump');
  writeFileSync(cut, readFileSync(corpus('heapview-monovm.gcdump')).subarray(0, 200_000));
  const zipped = join(folder, 'zipped.gcdump.gz');
  writeFileSync(zipped, gzipSync(readFileSync(corpus('ocvs-post1GC.gcdump'))).subarray(0, -4));
  for (const [file, message] of [
    [cut, /cut\.gcdump: the list of objects .* cut short.*heap collect/],
    [zipped, /zipped\.gcdump\.gz: .*cut short.*Copy the file again/],
    [corpus('filtrace-jit.nettrace'), /filtrace-jit\.nettrace: .* no heap snapshot.*heap collect/],
    [join(folder, 'absent'), /absent/],
  ]) {
    const result = tryTracepipe(['heap', 'report', file]);
    assert.equal(result.status, 2);
    assert.match(result.stderr, message);
  }
});
