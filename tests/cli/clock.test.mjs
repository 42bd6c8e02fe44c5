// A page has no CPU clock, so nothing that a person reads may call its samples CPU time.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { tracepipe, tracepipeJson } from '../support/tool.mjs';
import { hooksTrace } from '../viewer/browser_trace.mjs';

const [page, native] = [hooksTrace(), hooksTrace('signal')];
const NOTE = /A page has no CPU clock/;
const claimsCpu = (text) => /cpu/i.test(text.replace(NOTE, ''));

test('reports name elapsed time, and JSON keeps its clock', () => {
  for (const view of [['summary'], ['top'], ['topN'], ['tree'], ['callers', 'Total'], ['lines'], ['threads']]) {
    const { stdout } = tracepipe(['report', page, ...view]);
    assert.match(stdout, /2\.00 s of elapsed time in hooked code/);
    assert.match(stdout, NOTE);
    assert.ok(!claimsCpu(stdout), stdout);
    assert.match(tracepipe(['report', native, ...view]).stdout, /2\.00 s of CPU time/);
  }
  const { clock, sampler, samples } = tracepipeJson(['report', page, 'top']);
  assert.deepEqual([clock, sampler, samples], ['cpu', 'hooks', 200]);
});

test('so does a comparison', () => {
  assert.match(tracepipe(['diff', page, page]).stdout, /^In all \(elapsed\)/);
  assert.equal(tracepipeJson(['diff', page, page]).measure, 'cpu');
  assert.match(tracepipe(['diff', page, native]).stderr, /elapsed time in hooked code by 'hooks', and CPU time by 'signal'/);
});

test('and so do exports', () => {
  function exported(trace, format) {
    const path = `${trace}.${format}`;
    const { stderr } = tracepipe(['convert', trace, '--format', format, '-o', path]);
    assert.equal(NOTE.test(stderr), trace === page);
    return (format === 'pprof' ? gunzipSync(readFileSync(path)) : readFileSync(path)).toString();
  }
  for (const format of ['speedscope', 'chromium', 'pprof'])
    assert.deepEqual([page, native].map((trace) => claimsCpu(exported(trace, format))), [false, true], format);
});
