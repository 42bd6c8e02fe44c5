// The Blazor example in Chromium.
import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { extname, join } from 'node:path';
import { after } from 'node:test';
import { launchBrowser, openPage } from '../support/browser.mjs';
import { assertNear, project, tracepipeJson, until } from '../support/tool.mjs';

export const HOT = 'Shop.Pricing.FindBestDiscount';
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

/** The app's two methods share their work 70 to 30, in bursts with idle time between. */
export function assertProfile(file, leastNamed = 0.95) {
  const top = tracepipeJson(['report', file, 'top']);
  assert.equal(top.rows[0].function, HOT);
  const tax = top.rows.find((row) => row.function === 'Shop.Pricing.ComputeTax');
  assertNear(top.rows[0].self / (top.rows[0].self + tax.self), 0.7, 0.15, 'the hot share');
  assert.ok(top.named_share >= leastNamed, `only ${top.named_share} of the frames are named`);
  return top;
}
