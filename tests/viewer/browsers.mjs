// Chromium and Firefox behind one interface. Playwright drives only a Firefox of its own making.
import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';
import puppeteer from 'puppeteer-core';

const PATIENCE_MS = 120_000;

/** Neither can look up a name, so neither leaves this machine. */
const LAUNCHES = {
  Chromium: {
    executablePath: process.env.TRACEPIPE_CHROMIUM ?? '/usr/bin/chromium',
    args: ['--no-sandbox', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  },
  Firefox: {
    browser: 'firefox',
    executablePath: process.env.TRACEPIPE_FIREFOX ?? '/usr/bin/firefox-esr',
    extraPrefsFirefox: { 'network.dns.disabled': true, 'network.proxy.type': 0, 'network.connectivity-service.enabled': false },
  },
};

export const BROWSERS = Object.keys(LAUNCHES);
export const launch = (name) => puppeteer.launch({ ...LAUNCHES[name], timeout: PATIENCE_MS });

/** Opens a page, and when the test ends checks that it raised no error. */
export async function visit(t, browser, path, { width = 1200, height = 1100, fragment = '', isWhole = true } = {}) {
  const page = await browser.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.setDefaultTimeout(PATIENCE_MS);
  t.after(async () => {
    await page.close();
    // Firefox logs the failure of a stream even when the page handles it.
    if (isWhole) assert.deepEqual(errors, []);
  });
  const loaded = () => page.waitForSelector('#status', { hidden: true });
  await page.setViewport({ width, height });
  await page.goto(pathToFileURL(path).href + fragment);
  if (isWhole) await loaded();

  const user = {
    page,
    text: (selector) => page.$eval(selector, (element) => element.innerText),
    box: (selector) => page.$eval(selector, (element) => element.getBoundingClientRect().toJSON()),
    isShown: (selector) => page.$eval(selector, (element) => element.checkVisibility()),
    rows: (selector) => page.$$eval(`${selector} tbody tr`, (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))),
    focused: () => page.evaluate(() => document.activeElement.textContent),
    reload: () => page.reload().then(loaded),

    /** Clicks the first match of `selector` whose text starts so. */
    async click(selector, start) {
      for (const element of await page.$$(selector))
        if ((await element.evaluate((each) => each.textContent)).startsWith(start)) return element.click();
      return assert.fail(`no ${selector} starts with ${start}`);
    },

    /** Chooses the option of a picker whose text matches. */
    async choose(selector, pattern) {
      const options = await page.$$eval(`${selector} option`, (all) => all.map(({ text, value }) => ({ text, value })));
      const { value } = options.find(({ text }) => pattern.test(text)) ?? assert.fail(`no ${pattern} in ${JSON.stringify(options)}`);
      await page.select(selector, value);
      return value;
    },

    async search(text) {
      await page.keyboard.press('/');
      await page.keyboard.type(text);
      await page.keyboard.press('Enter');
    },

    /** Drags over a part of the timeline's width. */
    async drag(from, to) {
      const { x, y, width: across } = await user.box('#timeline');
      await page.mouse.move(Math.round(x + across * from), Math.round(y + 10));
      await page.mouse.down();
      await page.mouse.move(Math.round(x + across * to), Math.round(y + 10), { steps: 3 });
      await page.mouse.up();
    },
  };
  return user;
}
