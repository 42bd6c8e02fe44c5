// Drives the viewer's page as a person would, with the mouse and by what is on the screen.
import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';
import { openPage } from '../support/browser.mjs';

export const VIEWPORT = { width: 1200, height: 1100 };
const ROW_HEIGHT = 20;
const UNITS = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9, B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, '%': 0.01, '': 1 };

/** "1.50 s" as nanoseconds, "2 KiB" as bytes, "41.2%" as a fraction. */
export function amount(text) {
  const [, digits, unit = ''] = /([\d,.]+) ?(ns|µs|ms|s\b|[KMG]iB|B|%)?/.exec(text) ?? assert.fail(`no number in "${text}"`);
  return Number(digits.replaceAll(',', '')) * UNITS[unit];
}

/** Asserts that a figure on the page is `expected`, to the digits that the page shows. */
export function assertShows(text, expected) {
  const tolerance = text.includes('%') ? 0.00051 : expected * 0.0051;
  assert.ok(Math.abs(amount(text) - expected) <= tolerance, `the page shows ${text}, not ${expected}`);
}

/** Opens a page, and when the test ends checks that it raised no error and loaded nothing. */
export async function openTab(t, context, path) {
  const url = pathToFileURL(path).href;
  const { page, errors, requests } = await openPage(context, url);
  page.on('dialog', (dialog) => errors.push(`a dialog opened: ${dialog.message()}`) && dialog.dismiss());
  t.after(async () => {
    await page.close();
    assert.deepEqual(errors, []);
    assert.deepEqual(requests, [url]);
  });
  await page.locator('#status').waitFor({ state: 'hidden' });

  const tab = {
    page,
    text: (selector) => page.locator(selector).innerText(),
    total: () => tab.text('#total strong'),
    choose: (name) => page.getByRole('button', { name, exact: true }).click(),

    /** The cells of a table, by row. */
    rows: (selector) =>
      page.locator(`${selector} tbody tr`).evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))),

    /** The row of the table of functions for a full name. */
    row: (name) => page.locator('#functions tbody tr').filter({ has: page.getByTitle(new RegExp(`^${name.replace(/\W/g, '\\$&')}( in .*)?$`)) }),
    cells: async (name) => (await tab.row(name).locator('td').allTextContents()).map((text) => text.trim()),

    /** Points at a row of the flame graph, `across` (0 to 1) of its width, and returns the tooltip's lines. */
    async hover(depth, across) {
      const box = await page.locator('#flame').boundingBox();
      await page.mouse.move(box.x + box.width * across, box.y + (depth + 0.5) * ROW_HEIGHT);
      return page.locator('#tooltip > *').allTextContents();
    },

    /** Leaves the pointer on a frame of that row, and returns its tooltip. */
    async findFrame(depth, name) {
      for (const first of [0.02, 0.04, 0.01, 0.03]) {
        for (let across = first; across < 1; across += 0.04) {
          const lines = await tab.hover(depth, across);
          if (lines[0] === name) return lines;
        }
      }
      return assert.fail(`no frame ${name} in row ${depth}`);
    },

    /** Drags over the timeline, and returns the range as options for a report. */
    async drag(from, to) {
      const box = await page.locator('#timeline').boundingBox();
      await page.mouse.move(box.x + box.width * from, box.y + 10);
      await page.mouse.down();
      await page.mouse.move(box.x + box.width * to, box.y + 10, { steps: 3 });
      await page.mouse.up();
      const [start, end] = (await tab.text('#range')).split(' to ').map((time) => time.replace(' ', ''));
      return ['--from', start, '--to', end];
    },
  };
  return tab;
}
