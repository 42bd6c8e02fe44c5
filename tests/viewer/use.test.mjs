// Working with the page, in Chromium and in Firefox: its address, the keyboard, and small screens.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { assertNear, corpus, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { BROWSERS, launch, visit } from './browsers.mjs';
import { MARKUP, recordStory } from './story.mjs';
import { amount, assertShows } from './tab.mjs';

function pageOf(...args) {
  const path = join(scratch(), 'page.html');
  tracepipe([...args, '-o', path]);
  return path;
}

const story = recordStory();
const top = (...options) => tracepipeJson(['report', story, 'top', ...options]);
const storyPage = pageOf('view', story);
const early = join(scratch(), 'early.nettrace');
tracepipe(['slice', story, '-o', early, '--exclude', 'Story.Late']);
const diffPage = pageOf('diff', early, story, '--scale', 'none', '--include', 'Story');
const heapPage = pageOf('view', corpus('ocvs-post1GC.nettrace'));
const NAME_CELLS = '#functions td:last-child';

for (const name of BROWSERS) {
  describe(name, () => {
    let browser;
    before(async () => (browser = await launch(name)));
    after(() => browser.close());

    test('the numbers are those of the report, the flame graph is drawn, and markup stays text', async (t) => {
      const user = await visit(t, browser, storyPage);
      const { sampled_ns, rows } = top();
      assertShows(await user.text('#total strong'), sampled_ns);
      assertShows((await user.rows('#functions'))[0][0], rows[0].self);
      const { x, y } = await user.box('#flame');
      await user.page.mouse.click(Math.round(x + 20), Math.round(y + 30));
      assert.equal(await user.text('#detail-title'), 'Workload.Program.Main');
      const [red, , blue] = await user.page.$eval('#flame', (canvas) => [...canvas.getContext('2d').getImageData(600, 30, 1, 1).data]);
      assert.ok(red > blue + 40, "the application's frames are orange");
      await user.click(NAME_CELLS, 'Made.');
      assert.equal(await user.page.$eval('#detail-title', (title) => title.textContent), `Made.${MARKUP}`);
      assert.equal((await user.page.$$('img')).length, 0);
    });

    test('a search takes modules, * and stray spaces, as --include does', async (t) => {
      const user = await visit(t, browser, storyPage);
      for (const typed of ['  story.late ', 'Workload.*.Early', '*aside', 'System.Private.CoreLib']) {
        await user.search(typed);
        assertShows(await user.text('#matched'), top('--include', typed).sampled_ns / top().sampled_ns);
      }
      await user.search('Story.*');
      assert.equal(await user.text('#matched'), 'No match');
    });

    test('a thread survives a change of tab, and everything survives a reload', async (t) => {
      const user = await visit(t, browser, storyPage);
      const thread = await user.choose('#thread', /· [12]?\d\.\d%/);
      await user.click('#measures button', 'Exceptions');
      assert.match(await user.text('#nothing'), /Nothing was recorded in this selection/);
      await user.click('#measures button', 'Wall time');
      assert.equal(await user.page.$eval('#thread', (picker) => picker.value), thread);

      await user.choose('#thread', /· [5-9]\d\.\d%/);
      await user.drag(0.2, 0.9);
      for (const key of 'it') await user.page.keyboard.press(key);
      const { x, y } = await user.box('#flame');
      await user.page.mouse.click(Math.round(x + 20), Math.round(y + 30));
      await user.search('Story');
      await user.click('#functions th button', 'Total');
      await user.click(NAME_CELLS, 'Story.Tell');
      const everything = () => user.page.evaluate(() => [document.body.innerText, document.documentElement.dataset.theme, ...[...document.querySelectorAll('input, select')].map(({ value }) => value)]);
      await user.page.mouse.move(1, 1);
      const shown = await everything();
      assert.ok((await user.isShown('#zoom')) && (await user.isShown('#range')));
      await user.reload();
      assert.deepEqual(await everything(), shown);
    });

    test('an address from another page is ignored where it does not fit', async (t) => {
      const user = await visit(t, browser, storyPage, { fragment: '#tab=heap&thread=9&process=9&range=9_x&selected=No&zoom=No&labels=true&ascending=No' });
      assertShows(await user.text('#total strong'), top().sampled_ns);
      assert.equal(await user.text('#detail-title'), 'Workload.Story.Spin');
    });

    test('the keyboard sorts without losing its place, and reaches the callers', async (t) => {
      const user = await visit(t, browser, storyPage);
      const { keyboard } = user.page;
      await user.page.focus('#functions th button');
      await keyboard.press('Enter');
      await keyboard.press('Enter');
      assert.equal(await user.focused(), 'Self');
      for (let presses = 0; !(await user.page.$('#callers tr:focus')); presses++) {
        assert.ok(presses < 10, 'Tab does not reach the callers');
        await keyboard.press('Tab');
      }
      await keyboard.press('ArrowDown');
      const second = await user.page.$eval('#callers tr:nth-child(2) td:last-child', (cell) => cell.title);
      await keyboard.press('Enter');
      assert.ok(second.startsWith(`${await user.text('#detail-title')} in `), second);
      assert.ok(await user.page.$('#callers tr:focus'));
    });

    test('source opens at the hot line', async (t) => {
      const user = await visit(t, browser, storyPage);
      await user.page.addStyleTag({ content: '#detail { max-height: 70px }' });
      for (const method of ['Story.Tell', 'Story.Spin', 'Story.Early']) {
        await user.page.$eval('#detail', (detail) => (detail.scrollTop = 9999));
        await user.click(NAME_CELLS, method);
        const [hot, window] = [await user.box('#source [aria-selected]'), await user.box('#detail')];
        assert.ok(hot.top >= window.top && hot.bottom <= window.bottom, method);
      }
      assert.match(await user.text('#source [aria-selected]'), /Early\(\) => Spin/);
    });

    test('on a small screen, what a click changes is in sight', async (t) => {
      const user = await visit(t, browser, storyPage, { width: 1024, height: 600 });
      const titleIsInSight = async () => (await user.box('#detail-title')).bottom < 600 - 100;
      const { x, y } = await user.box('#flame');
      await user.page.mouse.click(Math.round(x + 20), Math.round(y + 30));
      assert.ok(!(await titleIsInSight()));
      assert.match(await user.text('#detail-link'), /Program\.Main/);
      await user.page.click('#detail-link');
      assert.ok((await titleIsInSight()) && !(await user.isShown('#detail-link')));
      await user.page.evaluate(() => scrollTo(0, 0));
      await user.click('#hottest td:last-child', 'Story.Spin');
      assert.ok(await titleIsInSight());
    });

    test('a comparison shows before and after, and keeps its names at 500 px', async (t) => {
      const user = await visit(t, browser, diffPage, { width: 500 });
      assert.ok((await user.box(NAME_CELLS)).width > 200);
      assert.equal(await user.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true);
      const [spin] = tracepipeJson(['diff', early, story, '--scale', 'none', '--include', 'Story']).rows;
      const [, selfBefore, selfAfter] = /Self (.*) → (.*) ·/.exec(await user.text('#detail-share'));
      assertShows(selfBefore, spin.before);
      assertShows(selfAfter, spin.after);
      const [lateBefore, lateAfter] = (await user.rows('#callers')).find((cells) => cells[3].startsWith('Story.Late'));
      assert.equal(lateBefore, '0');
      assertNear(amount(lateAfter) / top('--include', 'Story.Late').sampled_ns, 1, 0.1);
    });

    test('a trace with a heap snapshot opens on it', async (t) => {
      const user = await visit(t, browser, heapPage);
      assert.equal(await user.text('#total h3'), 'Heap size');
    });

    test('a page that is cut short says so', async (t) => {
      const cut = join(scratch(), 'cut.html');
      writeFileSync(cut, readFileSync(storyPage).subarray(0, -2000));
      const user = await visit(t, browser, cut, { isWhole: false });
      await user.page.waitForFunction(() => document.getElementById('status').textContent.includes('cannot be shown: the file is cut short'));
    });
  });
}
