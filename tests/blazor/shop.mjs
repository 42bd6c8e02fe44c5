// The Blazor example in Chromium.
import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { extname, join } from 'node:path';
import { after } from 'node:test';
import { launchBrowser, openPage } from '../support/browser.mjs';
import { assertNear, project, tracepipeJson, until } from '../support/tool.mjs';

const HOT = 'Shop.Pricing.FindBestDiscount';
const HOT_SHARE = 0.7;
// The runtime chooses each step from the time since the last sample, so samples follow the bursts.
const SAMPLER_BIAS = 0.03;
// A rundown omits code that the interpreter has replaced, and one method is 5% of this app's frames.
export const NAMED_BY_RUNDOWN_ALONE = 0.75;

export const app = project('examples/blazor');
export const browser = await launchBrowser();
after(() => browser.close());

/** Opens a tab, which is closed with the test `t`. */
export async function openTab(t, url) {
  const tab = await openPage(browser, url);
  t.after(() => tab.page.close());
  return tab;
}

/** Waits until the app has placed `count` more orders, which it does about 70 times a second. */
export async function placeOrders(page, count) {
  const placed = async () => Number(/\d+/.exec(await page.textContent('#status', { timeout: 120_000 })));
  const goal = (await placed()) + count;
  await until(async () => (await placed()) >= goal, `${count} orders`);
}

/** Serves the app as its own dev server would, on another origin. Returns the address. */
export async function serveElsewhere(t, edit = (html) => html) {
  const types = { '.html': 'text/html', '.js': 'text/javascript', '.wasm': 'application/wasm' };
  const server = createServer(async (request, response) => {
    const name = request.url === '/' ? 'index.html' : request.url;
    const content = await readFile(join(app, name));
    response.setHeader('content-type', types[extname(name)]);
    // With the coarse clock of a page that is not isolated, the runtime's sampler can run away.
    response.setHeader('cross-origin-opener-policy', 'same-origin');
    response.setHeader('cross-origin-embedder-policy', 'require-corp');
    response.end(name === 'index.html' ? edit(content.toString()) : content);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}

/**
 * The app's two methods share their work 70 to 30, in bursts with idle time between. Chance alone
 * takes a split outside this range once in 150,000 runs.
 */
export function assertSplit(hotSamples, taxSamples) {
  const count = hotSamples + taxSamples;
  const chance = 4.5 * Math.sqrt((HOT_SHARE * (1 - HOT_SHARE)) / count);
  assertNear(hotSamples / count, HOT_SHARE, SAMPLER_BIAS + chance, `the hot share of ${count} samples`);
}

/** Returns the JSON of `report top`, and the samples of the two methods. */
export function assertProfile(file, leastNamed = 0.95) {
  const top = tracepipeJson(['report', file, 'top']);
  assert.equal(top.rows[0].function, HOT);
  const hot = top.rows[0].self_samples;
  const tax = top.rows.find((row) => row.function === 'Shop.Pricing.ComputeTax').self_samples;
  assertSplit(hot, tax);
  assert.ok(top.named_share >= leastNamed, `only ${top.named_share} of the frames are named`);
  return { ...top, hot, tax };
}
