// Files that Chromium's own profiler wrote, of a page that timed itself.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test, { after } from 'node:test';
import { gzipSync } from 'node:zlib';
import { launchBrowser } from '../support/browser.mjs';
import { scratch, tracepipe, tryTracepipe } from '../support/tool.mjs';
import { assertTime, topOf } from './support.mjs';

const WORK = `{
  function spin(turns) { let sum = 0; for (let i = 0; i < turns; i++) sum = (Math.imul(sum, 31) + i) | 0; return sum; }
  function heavy() { return spin(6e7); }
  function light() { return spin(2e7); }
  [heavy, light].map((work) => { const start = performance.now(); work(); return performance.now() - start; })
}`;

const browser = await launchBrowser();
after(() => browser.close());
const page = await browser.newPage();

function save(name, content) {
  const file = join(scratch(), name);
  writeFileSync(file, content);
  return file;
}

function assertWork(file, [heavyMs, lightMs]) {
  const top = topOf(file);
  assertTime(top, 'heavy', heavyMs);
  assertTime(top, 'light', lightMs);
  return top;
}

test('a .cpuprofile', async () => {
  const session = await page.context().newCDPSession(page);
  await session.send('Profiler.enable');
  await session.send('Profiler.start');
  const times = await page.evaluate(WORK);
  const { profile } = await session.send('Profiler.stop');
  const text = JSON.stringify(profile, null, 1);
  const file = save('work.cpuprofile', text);
  const { rows } = assertWork(file, times);

  for (const variant of [`\ufeff${text.replaceAll('\n', '\r\n')}`, Buffer.from(`\ufeff${text}`, 'utf16le'), ` \n${text}`]) {
    assert.deepEqual(topOf(save('variant.cpuprofile', variant)).rows, rows);
  }
  const html = join(scratch(), 'work.html');
  tracepipe(['view', file, '-o', html]);
  assert.match(readFileSync(html, 'utf8'), /^<!doctype html>/i);
});

test('a trace from the Performance panel, compressed or cut', async () => {
  await browser.startTracing(page, { categories: ['devtools.timeline', 'disabled-by-default-v8.cpu_profiler'] });
  const times = await page.evaluate(WORK);
  const trace = await browser.stopTracing();
  assertWork(save('Trace.json.gz', gzipSync(trace)), times);

  const cut = topOf(save('cut.json', trace.subarray(0, trace.lastIndexOf('ProfileChunk'))));
  assert.equal(cut.complete, false);
  assert.ok(cut.totalMs('heavy') > 0);
});

test('other JSON is refused', () => {
  for (const [content, cause] of [['{"traceEvents": []}', /holds no samples/], ['{"nodes": [', /incomplete/]]) {
    const result = tryTracepipe(['report', save('other.json', content)]);
    assert.equal(result.status, 2);
    assert.match(result.stderr, /other\.json: not a trace/);
    assert.match(result.stderr, cause);
  }
});
