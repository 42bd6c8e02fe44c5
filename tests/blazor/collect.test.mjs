// Recording the real .NET runtime with --browser.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../support/page.mjs';
import { root, runOk, scratch, stock, tracepipe } from '../support/tool.mjs';
import {
  app, assertProfile, assertSplit, NAMED_BY_RUNDOWN_ALONE, openTab, placeOrders, serveElsewhere,
} from './shop.mjs';

const ORDERS = 150;

// No single trace has enough samples to show the split closely.
const pooled = { hot: 0, tax: 0 };

function checkAndPool(file, leastNamed) {
  const profile = assertProfile(file, leastNamed);
  pooled.hot += profile.hot;
  pooled.tax += profile.tax;
  return profile;
}

async function collect(t, ...args) {
  const folder = scratch();
  const file = join(folder, 'app.nettrace');
  return { folder, file, job: await listen(t, ['collect', '--browser', '-o', file, ...args]) };
}

async function stop(job) {
  job.kill('SIGINT');
  assert.equal(await job.exited, 0, job.stderr);
}

/** Left alone, the runtime piles up polls by the hundred. */
async function assertFewPolls(page) {
  // Each chain of polls has one timer waiting, and those fire before this later one.
  const polls = await page.evaluate(() => new Promise((resolve) => {
    const { setTimeout: schedule, clearTimeout: cancel } = globalThis;
    const waiting = new Set();
    globalThis.clearTimeout = (timer) => (waiting.delete(timer), cancel(timer));
    globalThis.setTimeout = (callback, delayMs) => {
      const timer = schedule(() => (waiting.delete(timer), callback()), delayMs);
      if (delayMs === 100) waiting.add(timer);
      return timer;
    };
    schedule(() => resolve(waiting.size), 300);
  }));
  assert.ok(polls <= 2, `${polls} polls are waiting`);
}

test('one command records a served app from before Main', async (t) => {
  const { job, file } = await collect(t, '--serve', app);
  const { page, errors } = await openTab(t, job.url);
  await placeOrders(page, 2 * ORDERS);
  await assertFewPolls(page);
  assert.equal(await page.evaluate(() => crossOriginIsolated), true);
  assert.deepEqual(errors, []);
  await stop(job);

  assert.equal(checkAndPool(file).complete, true);
  assert.match(tracepipe(['report', file, 'callers', 'CreateDefault']).stdout, /Main/);
  assert.match(tracepipe(['report', file, 'lines']).stdout, /Mono, the runtime in the browser, writes no maps/);
  assert.match(runOk(stock('dotnet-trace'), ['report', file, 'topN']).stdout, /FindBestDiscount/);
});

test('each tab and each reload gets a file, with names although it is cut short', async (t) => {
  const { job, file, folder } = await collect(t, '--serve', app);
  const first = await openTab(t, job.url);
  await placeOrders(first.page, ORDERS);
  await first.page.reload();
  await placeOrders(first.page, 1);
  const second = await openTab(t, job.url);
  await placeOrders(second.page, ORDERS);
  await first.page.close();
  await second.page.close();
  assert.equal(await job.exited, 0, job.stderr);
  assert.match(job.stderr, /closed or reloaded/);

  const files = readdirSync(folder).map((name) => join(folder, name));
  assert.equal(files.length, 3);
  for (const each of files) assert.equal(checkAndPool(each).complete, false);
  assert.match(runOk(stock('dotnet-trace'), ['report', file, 'topN']).stdout, /FindBestDiscount/);
});

test('connectDSRouter attaches a running page, and a stop waits while it is busy', async (t) => {
  const { job, file } = await collect(t);
  const { page } = await openTab(t, await serveElsewhere(t));
  await placeOrders(page, 1);
  await page.evaluate(readFileSync(join(root, 'docs/browser-target.md'), 'utf8').match(/```js\n([^`]*safeSetTimeout[^`]*)```/)[1]);
  await page.evaluate((url) => globalThis.getDotnetRuntime(0).connectDSRouter(url), job.socketUrl);
  await job.waitFor(/Recording/);
  await placeOrders(page, ORDERS);
  await assertFewPolls(page);
  const busy = page.evaluate(() => {
    for (const end = Date.now() + 3000; Date.now() < end;);
  });
  await sleep(200);
  await stop(job);
  await busy;
  assert.match(job.stderr, /Cross-Origin-Opener-Policy/);
  assert.equal(checkAndPool(file).complete, true);
});

test('DOTNET_DiagnosticPorts gives live events from an app on its own server', async (t) => {
  const job = await listen(t, ['events', '--browser', '--json', '--providers', 'Microsoft-DotNETCore-SampleProfiler']);
  const begin = `Blazor.start({ configureRuntime: (dotnet) =>
    dotnet.withEnvironmentVariable('DOTNET_DiagnosticPorts', '${job.socketUrl}') })`;
  await openTab(t, await serveElsewhere(t, (html) =>
    html.replace('.js"></script>', `.js" autostart="false"></script><script>${begin}</script>`)));
  await job.waitFor(/"provider": ?"Microsoft-DotNETCore-SampleProfiler"/);
  await stop(job);
});

test('counters monitor shows the meter of a served app', async (t) => {
  const job = await listen(t, ['counters', 'monitor', '--browser', '--serve', app, '--counters', 'Shop']);
  await openTab(t, job.url);
  await job.waitFor(/shop\.orders/);
  await stop(job);
});

test('heap collect snapshots a served app once it runs', async (t) => {
  const file = join(scratch(), 'app.gcdump');
  const job = await listen(t, ['heap', 'collect', '--browser', '--serve', app, '-o', file]);
  await openTab(t, job.url);
  assert.equal(await job.exited, 0, job.stderr);
  assert.match(tracepipe(['heap', 'report', file]).stdout, /Shop\.Receipt/);
});

test('traces that the runtime downloads can be read', async (t) => {
  const { page } = await openTab(t, await serveElsewhere(t));
  await placeOrders(page, ORDERS);
  const download = async (call, options) => {
    const saved = page.waitForEvent('download', { timeout: 120_000 });
    await page.evaluate(([name, settings]) => void globalThis.getDotnetRuntime(0)[name](settings), [call, options]);
    return (await saved).path();
  };
  checkAndPool(await download('collectCpuSamples', { durationSeconds: 3 }), NAMED_BY_RUNDOWN_ALONE);
  assert.match(tracepipe(['heap', 'report', await download('collectGcDump', {})]).stdout, /Shop\.Receipt/);
  const metrics = await download('collectMetrics', { durationSeconds: 2 });
  assert.match(tracepipe(['events', metrics]).stdout, /dotnet\.gc\.collections/);
});

test('the traces above, taken together, split 70 to 30', (t) => {
  t.diagnostic(`${pooled.hot} samples to ${pooled.tax}`);
  assertSplit(pooled.hot, pooled.tax);
});
