// The page in Chromium. Its numbers are summed by its own script, and must equal the reports'.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { corpus, scratch, tracepipe, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import { browserTrace, hooksTrace } from './browser_trace.mjs';
import { MARKUP, recordStory, workload } from './story.mjs';
import { amount, assertShows, openTab, VIEWPORT } from './tab.mjs';

const browser = await launchBrowser();
after(() => browser.close());
const window = await browser.newContext({ viewport: VIEWPORT });
const story = recordStory();

function view(trace, ...options) {
  const path = join(scratch(), 'page.html');
  tracepipe(['view', trace, '-o', path, ...options]);
  return path;
}

const storyPage = view(story);
const report = (...args) => tracepipeJson(['report', story, ...args]);
const rowOf = ({ rows }, name) => rows.find((row) => row.function === `Workload.Story.${name}`);

async function assertAgrees(tab, top) {
  assertShows(await tab.total(), top.sampled_ns);
  assert.equal(amount(await tab.text('#total strong + p')), top.samples);
  for (const row of top.rows.slice(0, 4)) {
    const [self, , total] = await tab.cells(row.function);
    assertShows(self || '0%', row.self);
    assertShows(total, row.total);
  }
}

test('the summary and the table agree with the report, running and in wall time', async (t) => {
  const tab = await openTab(t, window, storyPage);
  await assertAgrees(tab, report('top'));
  assert.match(await tab.text('#hottest'), /Story\.Spin/);
  assert.match(await tab.text('#trust'), /whole, and no event was lost/);
  await tab.choose('Wall time');
  await assertAgrees(tab, report('top', '--state', 'all'));
});

test('a click zooms, arrows move, and Escape zooms out', async (t) => {
  const tab = await openTab(t, window, storyPage);
  const early = rowOf(report('top'), 'Early');
  assertShows((await tab.findFrame(3, early.function))[2], early.total);
  await tab.page.mouse.down();
  await tab.page.mouse.up();
  assert.match(await tab.text('#zoom'), /Story\.Early/);
  assert.equal(await tab.text('#detail-title'), early.function);
  for (const across of [0.01, 0.99]) assert.equal((await tab.hover(3, across))[0], early.function);

  await tab.page.keyboard.press('ArrowDown');
  assert.equal(await tab.text('#detail-title'), 'Workload.Story.Spin');
  await tab.page.keyboard.press('Escape');
  assert.ok(await tab.page.locator('#zoom').isHidden());
  await tab.findFrame(3, 'Workload.Story.Late');
});

test('inverting puts self time on top, and callers below it', async (t) => {
  const tab = await openTab(t, window, storyPage);
  await tab.page.keyboard.press('i');
  const [hottest] = report('top').rows;
  const [name, , share] = await tab.hover(1, 0.01);
  assert.equal(name, hottest.function);
  assertShows(share, hottest.self);
  await tab.findFrame(2, 'Workload.Story.Aside');
});

test("the runtime's native host is folded away until all frames are asked for", async (t) => {
  const trace = join(scratch(), 'os.nettrace');
  tracepipe(['collect', '-o', trace, '--', 'dotnet', workload(), 'story']);
  const top = tracepipeJson(['report', trace, 'top']);
  assert.equal(top.sampler, 'os');
  const tab = await openTab(t, window, view(trace));
  await assertAgrees(tab, top);
  const [name, , share] = await tab.hover(1, 0.01);
  assert.equal(name, 'Workload.Program.Main');
  assertShows(share, top.rows.find((row) => row.function === name).total);
  await tab.page.keyboard.press('a');
  assert.notEqual((await tab.hover(1, 0.02))[0], name);
});

test('a search counts each matching sample once, and narrows the table', async (t) => {
  const tab = await openTab(t, window, storyPage);
  await tab.page.keyboard.press('/');
  await tab.page.keyboard.type('workload.story.');
  const matching = report('top', '--include', 'workload.story.').sampled_ns;
  assertShows(await tab.text('#matched'), matching / report('top').sampled_ns);
  await tab.page.keyboard.type('lat');
  assert.deepEqual((await tab.rows('#functions')).map((cells) => cells[4]), ['Story.Late Workload']);
  await tab.page.keyboard.type('z');
  assert.equal(await tab.text('#matched'), 'No match');
});

test('a search for a method finds its lambdas', async (t) => {
  const tab = await openTab(t, window, storyPage);
  await tab.choose('Exceptions');
  await tab.page.keyboard.press('/');
  await tab.page.keyboard.type('Story.Tell');
  assert.ok((await tab.rows('#functions')).some((cells) => cells.at(-1).includes('Tell.lambda#')));
});

test('a range on the timeline narrows everything as --from and --to do', async (t) => {
  const tab = await openTab(t, window, storyPage);
  const range = await tab.drag(0.15, 0.45);
  await assertAgrees(tab, report('top', ...range));
  assert.equal(await tab.row('Workload.Story.Late').count(), 0);
  await tab.choose('Wall time');
  await assertAgrees(tab, report('top', '--state', 'all', ...range));
  await tab.choose('Contention');
  assert.match(await tab.text('#nothing'), /Nothing was recorded in this selection/);
  await tab.page.keyboard.press('Escape');
  assertShows(await tab.total(), report('contention').wait_ns);
});

test('a page made with --from has its own axis', async (t) => {
  const tab = await openTab(t, window, view(story, '--from', '500ms'));
  await assertAgrees(tab, report('top', '--from', '500ms'));
  const range = await tab.drag(0.01, 0.5);
  assert.equal(range[1], '500ms');
  await assertAgrees(tab, report('top', ...range));
});

test('the thread filter narrows as --thread does', async (t) => {
  const tab = await openTab(t, window, storyPage);
  await tab.page.locator('#thread').selectOption({ index: 2 });
  const [, thread] = /(\d+)\)? ·/.exec(await tab.text('#thread option:checked'));
  await assertAgrees(tab, report('top', '--thread', thread));
  assert.equal(await tab.row('Workload.Story.Aside').count(), 1);
  assert.equal(await tab.row('Workload.Story.Early').count(), 0);
});

test('the table sorts, and a function shows its callers, callees and source', async (t) => {
  const tab = await openTab(t, window, storyPage);
  await tab.choose('Total');
  const totals = (await tab.rows('#functions')).map((cells) => amount(cells[3]));
  assert.deepEqual(totals, totals.toSorted((a, b) => b - a));

  await tab.row('Workload.Story.Spin').click();
  const callers = await tab.rows('#callers');
  const top = report('top');
  const aside = callers.find((cells) => cells[2].startsWith('Story.Aside'));
  assertShows(aside[0], rowOf(top, 'Aside').total);

  const hottest = report('lines').rows[0];
  const [self, , , code] = (await tab.rows('#source')).find((cells) => Number(cells[2]) === hottest.line);
  assertShows(self, hottest.self);
  assert.equal(code, readFileSync(hottest.file, 'utf8').split('\n')[hottest.line - 1].trim());

  await tab.page.locator('#callers').getByText('Story.Aside').click();
  assert.match((await tab.rows('#callees'))[0][2], /^Story\.Spin/);
});

test('--source false leaves the text out, and keeps the lines', async (t) => {
  const tab = await openTab(t, window, view(story, '--source', 'false'));
  const rows = await tab.rows('#source');
  assert.ok(rows.length > 0);
  assert.deepEqual(rows.map((cells) => cells[3]).filter(Boolean), []);
});

test('allocations, exceptions, contention and pauses agree with their reports', async (t) => {
  const tab = await openTab(t, window, storyPage);
  assertShows(await tab.text('#paused strong + p'), report('gc').pause_ns);
  await tab.choose('Allocations');
  const { rows } = report('alloc');
  assertShows(await tab.total(), rows.reduce((sum, row) => sum + row.bytes, 0));
  await tab.choose('Types');
  assertShows((await tab.cells(rows[0].type))[1], rows[0].bytes);

  await tab.page.keyboard.press('4');
  assert.equal(await tab.total(), '35');
  assert.equal((await tab.cells('Workload.Story.Refuse'))[1], '30');
  await tab.choose('Contention');
  assertShows((await tab.cells('Workload.Story.WaitForGate'))[1], rowOf(report('contention'), 'WaitForGate').wait_ns);
});

test('counters come onto the timeline, with the values of their report', async (t) => {
  const trace = corpus('diagnostics-trace.nettrace');
  const [counter] = tracepipeJson(['report', trace, 'counters']).rows.filter((row) => row.max !== 0);
  const tab = await openTab(t, window, view(trace));
  const timeline = tab.page.locator('#timeline');
  const folded = await timeline.boundingBox();
  await tab.page.locator('#counters').click();
  await timeline.hover({ position: { x: folded.width - 13, y: folded.height - 10 } });
  const [name, value] = await tab.page.locator('#tooltip > *').allTextContents();
  assert.equal(name, counter.name);
  assertShows(value, counter.last);
});

test('a name or a source line that looks like markup stays text', async (t) => {
  const trace = join(scratch(), '<img src=x onerror=alert(3)>.nettrace');
  writeFileSync(trace, readFileSync(story));
  const tab = await openTab(t, window, view(trace));
  assert.match(await tab.text('#source'), /<img src=x onerror=alert\(2\)>/);
  await tab.row(`Made.${MARKUP}`).click();
  assert.equal(await tab.text('#detail-title'), `Made.${MARKUP}`);
  await tab.findFrame(4, `Made.${MARKUP}`);
  assert.equal(await tab.page.title(), '<img src=x onerror=alert(3)>.nettrace · tracepipe');
  assert.equal(await tab.page.locator('img, b').count(), 0);
  assert.equal(await tab.page.locator('script').count(), 2);
});

for (const name of ['gcdumpanalyze-test1.gcdump', 'heapview-monovm.gcdump', 'ocvs-post1GC.nettrace']) {
  test(`the retained sizes of ${name} agree with the heap report`, async (t) => {
    const tab = await openTab(t, window, view(corpus(name)));
    if (await tab.page.locator('#measures button').count()) await tab.choose('Heap');
    const { bytes, rows } = tracepipeJson(['heap', 'report', corpus(name)]);
    assertShows(await tab.total(), bytes);
    for (const row of rows.slice(0, 12)) {
      const [, own, , retained, objects] = await tab.cells(row.type);
      assertShows(own, row.bytes);
      assertShows(retained, row.retained);
      assert.equal(amount(objects), row.count);
    }
    assert.match(await tab.text('#detail'), /Held by|Holds/);
    assert.ok(await tab.page.locator('#timeline-panel').isHidden());
  });
}

test('a cut trace says so, and one without stacks shows no empty panel', async (t) => {
  const cut = join(scratch(), 'cut.nettrace');
  writeFileSync(cut, readFileSync(story).subarray(0, 150_000));
  assert.match(await (await openTab(t, window, view(cut))).text('#trust'), /cut short/);

  const tab = await openTab(t, window, view(corpus('filtrace-jit.nettrace')));
  assert.match(await tab.text('#nothing'), /has no samples/);
  assert.match(await tab.text('#facts'), /5,906/);
  for (const panel of ['#flame-panel', '#lower', '#timeline-panel']) assert.ok(await tab.page.locator(panel).isHidden());
});

test("a page's elapsed time is not called CPU time", async (t) => {
  const tab = await openTab(t, window, view(hooksTrace()));
  assert.match(await tab.text('#total'), /Elapsed time in hooked code\s+2 s/i);
  assert.match(await tab.text('#trust'), /A page has no CPU clock/);
  assert.doesNotMatch((await tab.text('body')).replace('no CPU clock', ''), /CPU|cores/);
});

test("a browser's samples are shown as counts, never as times", async (t) => {
  const tab = await openTab(t, window, view(browserTrace()));
  assert.equal(await tab.total(), '40');
  assert.deepEqual((await tab.cells('Shop.Cart.Total')).slice(0, 2), ['75.0%', '30']);
  assert.match(await tab.text('#trust'), /counts calls and loop turns, not time/);
});

test('a narrow window does not scroll sideways, and has room for names', async (t) => {
  const tab = await openTab(t, await browser.newContext({ viewport: { width: 400, height: 800 } }), storyPage);
  assert.equal(await tab.page.evaluate(() => document.documentElement.scrollWidth), 400);
  assert.ok((await tab.page.locator('#functions td:last-child').first().boundingBox()).width > 150);
});

test('the theme follows the system, and t changes it', async (t) => {
  const tab = await openTab(t, await browser.newContext({ colorScheme: 'dark' }), storyPage);
  const redOfPage = () => tab.page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  assert.ok((await redOfPage()) < 50);
  await tab.page.keyboard.press('t');
  assert.ok((await redOfPage()) > 200);
});

test('the page goes beside the trace, and is opened only when wanted', async () => {
  const folder = scratch();
  const opened = join(folder, 'opened');
  writeFileSync(join(folder, 'xdg-open'), `#!/bin/sh\necho "$1" >> "${opened}"\n`, { mode: 0o755 });
  const env = { PATH: `${folder}:${process.env.PATH}`, DISPLAY: ':0' };
  tracepipe(['view', story], { env });
  assert.ok(existsSync(story.replace('.nettrace', '.html')));
  tracepipe(['view', story, '-o', 'wanted.html', '--open'], { env, cwd: folder });
  await until(() => existsSync(opened) && readFileSync(opened, 'utf8'), 'the opener');
  assert.equal(readFileSync(opened, 'utf8'), `${join(folder, 'wanted.html')}\n`);
});

test('what is not a trace leaves no page, and a trace is never overwritten', () => {
  const junk = join(scratch(), 'junk.nettrace');
  writeFileSync(junk, 'not a trace at all, but long enough to be looked at');
  assert.equal(tryTracepipe(['view', junk]).status, 2);
  assert.ok(!existsSync(junk.replace('.nettrace', '.html')));
  const before = readFileSync(story);
  assert.notEqual(tryTracepipe(['view', story, '-o', story]).status, 0);
  assert.ok(before.equals(readFileSync(story)));
});
