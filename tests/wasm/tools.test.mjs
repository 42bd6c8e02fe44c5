// The diagnostic server of a page, reached by tracepipe and by the stock tools.
/* global Module, tracepipe */
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test, { after } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { listen } from '../support/page.mjs';
import { binary, project, runOk, scratch, start, stock, tracepipeJson } from '../support/tool.mjs';
import { openTab, serve } from './support.mjs';

const built = project('tests/wasm/workload');
const browser = await launchBrowser();
after(() => browser.close());

async function open(t, url, config) {
  const tab = await openTab(browser, url, config);
  t.after(() => tab.page.close());
  return tab;
}

const keepBusy = (page) => page.evaluate(() => setInterval(() => {
  Module._split(1, 700000, 300000);
  Module._place_orders(1);
}, 10));

async function succeeds(job) {
  assert.equal(await job.exited, 0, job.stdout + job.stderr);
}

test('collect --serve names the hot functions of the example', async (t) => {
  const file = join(scratch(), 'example.nettrace');
  const collect = await listen(t, ['collect', '--browser', '--serve', project('examples/wasm'), '--duration', '1500ms', '-o', file]);
  const { page, errors } = await open(t, collect.url);
  await succeeds(collect);
  const { rows, complete, named_share } = tracepipeJson(['report', file, 'top']);
  assert.deepEqual([rows[0].function, complete, named_share], ['fractal_escape_steps', true, 1]);
  assert.ok(!rows.some((row) => row.function === 'main' && row.total > 0.5), 'main() has left, by throwing');
  await page.waitForFunction(() => document.querySelector('canvas').getContext('2d').getImageData(0, 0, 1, 1).data[3] > 0);
  assert.deepEqual(errors, []);
});

for (const variant of ['plain', 'threads']) {
  const folder = join(built, variant);

  test(`${variant}: collect holds the start until it records`, async (t) => {
    const file = join(scratch(), 'held.nettrace');
    const options = ['--providers', 'Example-Shop:0x2,Microsoft-DotNETCore-SampleProfiler', '--duration', '1500ms', '-o', file];
    const collect = await listen(t, ['collect', '--browser', '--serve', folder, ...options]);
    const tab = await open(t, collect.url);
    await tab.hasRun();
    await keepBusy(tab.page);
    await succeeds(collect);
    assert.equal(tracepipeJson(['info', file]).event_types.find((type) => type.name === 'main_began').count, 1);
    assert.equal(tracepipeJson(['report', file, 'top']).rows[0].function, 'spin');
  });

  test(`${variant}: the stock tools work through route, which the page finds again`, async (t) => {
    const cwd = scratch();
    const first = await listen(t, ['route']);
    const tab = await open(t, await serve(folder, true));
    await tab.hasRun();
    await tab.page.evaluate((url) => tracepipe.connect(url), first.socketUrl);
    await keepBusy(tab.page);
    first.kill('SIGINT');
    await first.exited;

    const route = start(binary, ['route', '--listen', first.authority]);
    t.after(() => route.kill('SIGINT'));
    await route.waitFor(/ws:\/\//);
    const collect = ['collect', '-p', String(route.pid), '--duration'];
    await Promise.all([
      succeeds(start(stock('dotnet-trace'), [...collect, '00:00:02', '-o', 'cpu.nettrace'], { cwd })),
      succeeds(start(stock('dotnet-counters'), [...collect, '00:00:03', '--counters', 'Example-Shop', '-o', 'shop.csv'], { cwd })),
    ]);
    assert.match(runOk(stock('dotnet-trace'), ['report', 'cpu.nettrace', 'topN'], { cwd }).stdout, /\bspin\b/);
    assert.match(readFileSync(join(cwd, 'shop.csv'), 'utf8'), /orders.*,Rate,[1-9]/);
    assert.deepEqual(tab.errors, []);
  });
}

test("a module's own environment is added to the one that --serve gives the page", async (t) => {
  const cwd = scratch();
  const collect = await listen(t, ['collect', '--browser', '--serve', join(built, 'plain'), '--duration', '300ms', '-o', join(cwd, 'served.nettrace')]);
  const page = await browser.newPage();
  t.after(() => page.close());
  const environment = { DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: 'own.nettrace' };
  await page.addInitScript((tracepipeConfig) => (globalThis.Module = { tracepipeConfig }), { environment });
  await page.goto(collect.url);
  await succeeds(collect);
  assert.equal(tracepipeJson(['info', join(cwd, 'served.nettrace')]).complete, true);
  const [download] = await Promise.all([page.waitForEvent('download'), page.evaluate(() => Module._shut_down())]);
  assert.equal(download.suggestedFilename(), 'own.nettrace');
});

test('a suspended start waits for a tool, until its timeout', async (t) => {
  const url = await serve(join(built, 'plain'), false);
  // That server refuses WebSockets.
  const environment = { TRACEPIPE_DiagnosticPorts: url.replace('http', 'ws') + 'diagnostics', TRACEPIPE_SuspendTimeoutMs: '700' };
  const tab = await open(t, url, { environment });
  await tab.hasRun();
  assert.ok(await tab.page.evaluate(() => performance.now() > 700));
});
