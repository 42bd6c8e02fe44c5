// Real headless Chromium for tests and benchmarks. Suites that use it list `chromium` in `needs`.
import { chromium } from 'playwright-core';

export const CHROMIUM = process.env.TRACEPIPE_CHROMIUM ?? '/usr/bin/chromium';
// The same engine without a browser's own interface, which takes 40% of a short test's CPU time.
const HEADLESS_SHELL = process.env.TRACEPIPE_CHROMIUM ?? '/usr/bin/chromium-headless-shell';

// Playwright already turns off background networking; the rule makes every other name fail too.
const LOOPBACK_ONLY =
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE ::1';

// Playwright's own 30 s is little for a .NET app that starts on a busy machine.
const PATIENCE_MS = 120_000;

/**
 * Starts a Playwright browser that can reach only this machine. The caller closes it.
 * @param {string[]} args @param {string} executablePath
 */
export function launchBrowser(args = [], executablePath = HEADLESS_SHELL) {
  return chromium.launch({
    executablePath,
    args: ['--disable-background-networking', '--no-proxy-server', LOOPBACK_ONLY, ...args],
  });
}

/**
 * Opens `url` in a new tab of a browser or context. `errors` collects the page's uncaught
 * exceptions and console errors, `requests` the address of everything that it loads.
 * @param {import('playwright-core').Browser | import('playwright-core').BrowserContext} browser
 * @param {string} url @param {import('playwright-core').BrowserContextOptions} [options]
 */
export async function openPage(browser, url, options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(PATIENCE_MS);
  /** @type {string[]} */
  const errors = [];
  /** @type {string[]} */
  const requests = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('request', (request) => requests.push(request.url()));
  await page.goto(url);
  return { page, errors, requests };
}
