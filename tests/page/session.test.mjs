// How a recording of a page begins and ends, with pages of plain JavaScript.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { CHROME_BIN, phaseTimes } from '../support/own_browser.mjs';
import { scratch, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import { assertTime, record, serveFor, startRecording, topOf } from './support.mjs';

const TIMED = `
  function spin() { let sum = 0; for (let i = 0; i < 2e7; i++) sum = (Math.imul(sum, 31) + i) | 0; return sum; }
  function timed(work) { const start = performance.now(); work(); console.log('phase', work.name, String(performance.now() - start), 'ms'); }`;
const page = (script) => `<!doctype html><script>${TIMED}\n${script}</script>`;

function processesUsing(folder) {
  const mentions = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(folder);
    } catch {
      return false;
    }
  };
  return readdirSync('/proc').filter((name) => /^\d+$/.test(name) && mentions(name));
}

test('reloads, links and workers are followed, and waiting is not counted', async (t) => {
  const url = await serveFor(t, scratch(), {
    'index.html': page(`
      function first() { return spin(); }
      function again() { return spin(); }
      timed(sessionStorage.seen ? again : first);
      setTimeout(() => sessionStorage.seen ? location.replace('next.html') : ((sessionStorage.seen = 1), location.reload()), 700);`),
    'next.html': page(`new Worker('worker.js').onmessage = () => console.log('done');`),
    'worker.js': `${TIMED} function background() { return spin(); } timed(background); postMessage(0);`,
  });
  const job = startRecording(t, url);
  await job.waitFor(/done/);
  job.child.stdin.end();
  job.kill('SIGINT');
  assert.equal(await job.exited, 0, job.stderr);

  const top = topOf(job.file);
  const times = phaseTimes(job.stderr);
  for (const name of ['first', 'again', 'background']) assertTime(top, name, times[name]);
  assert.ok(top.sampled_ns < tracepipeJson(['report', job.file]).duration_ns - 1e9, 'the two pauses are left out');
  const threads = tracepipeJson(['report', job.file, 'threads']).rows.map((row) => row.name);
  assert.deepEqual(threads.sort(), ['Page', 'Worker worker.js']);
});

test('a page that never yields is recorded all the same, and nothing is left behind', async (t) => {
  const temporary = scratch();
  const url = await serveFor(t, scratch(), {
    'index.html': page(`function forever() { for (spin(), console.log('busy'); ; ) spin(); } forever();`),
  });
  const job = startRecording(t, url, { env: { TMPDIR: temporary } });
  await job.waitFor(/busy/);
  assert.ok(processesUsing(temporary).length > 1);
  job.kill('SIGTERM');
  assert.equal(await job.exited, 0, job.stderr);
  assert.ok(topOf(job.file).totalMs('forever') > 500);
  assert.deepEqual(processesUsing(temporary), []);
  assert.deepEqual(readdirSync(temporary), []);
});

test('if the tool is killed, the browser ends and the trace can be read', async (t) => {
  const temporary = scratch();
  const url = await serveFor(t, scratch(), { 'index.html': page(`function work() { return spin(); } work();`) });
  const job = startRecording(t, url, { env: { TMPDIR: temporary } });
  await until(() => /"work"/.test(tryTracepipe(['report', job.file, 'top', '--json']).stdout), 'samples in the file');
  job.kill();
  await until(() => processesUsing(temporary).length === 0, 'the browser to end');
  assert.equal(topOf(job.file).complete, false);
});

test('--duration ends it, and any name that a page can give stays text', async (t) => {
  const url = await serveFor(t, scratch(), {
    'index.html': page(`const name = 'odd\\ud800\\x1b'; ({ [name]() { return spin(); } })[name](); console.log(name, 'logged');`),
  });
  const job = await record(t, url, { args: ['--duration', '3s'] });
  assert.match(job.stderr, /odd.*logged/);
  assert.ok(!job.stderr.includes('\x1b'));
  assert.ok(topOf(job.file).totalMs('spin') > 0);
});

test('what cannot be opened is named, with the remedy', async (t) => {
  const file = join(scratch(), 'page.nettrace');
  writeFileSync(file, 'an earlier trace');
  const collect = (address, browser = CHROME_BIN) =>
    tryTracepipe(['collect', '--page', address, '--headless', '-o', file], { env: { CHROME_BIN: browser } });
  let stop;
  const stopped = await serveFor({ after: (close) => (stop = close) }, scratch());
  stop();
  for (const [result, status, message] of [
    [collect(stopped), 1, /ERR_CONNECTION_REFUSED.*server is running/],
    [collect(scratch()), 2, /has no index\.html/],
    [collect('localhost:5000'), 2, /begins with http:/],
    [collect(stopped, '/no/browser'), 1, /\/no\/browser: cannot start it.*CHROME_BIN/],
    [collect(stopped, '/bin/false'), 1, /\/bin\/false did not start/],
  ]) {
    await t.test(message.source, () => {
      assert.equal(result.status, status);
      assert.match(result.stderr, message);
    });
  }
  assert.equal(readFileSync(file, 'utf8'), 'an earlier trace');
  assert.match(tryTracepipe(['collect', '--headless', '-p', '1']).stderr, /--headless goes with --page/);
});
