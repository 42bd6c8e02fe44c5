// The page tells all that the text tells: the same notes, and the same figures for each selection.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { gunzipSync, gzipSync } from 'node:zlib';
import { listEvents } from '../support/events.mjs';
import { corpus, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { launch, visit } from './browsers.mjs';
import { workload } from './story.mjs';
import { amount, assertShows } from './tab.mjs';

const browser = await launch('Chromium');
after(() => browser.close());
const folder = scratch();
const program = workload();

function record(name, assembly, ...options) {
  const path = join(folder, `${name}.nettrace`);
  tracepipe(['collect', ...options, '-o', path, '--', 'dotnet', assembly, 'story']);
  return path;
}

function pageOf(...args) {
  const path = join(scratch(), 'page.html');
  tracepipe([...args, '-o', path]);
  return path;
}

// The runtime's sampler, whose samples are split between running and waiting.
const first = record('first', program, '--sampler', 'runtime');
const second = record('second', program, '--sampler', 'runtime');

async function assertHasNotes(user, notes) {
  assert.ok(notes.length > 0);
  const card = await user.text('#trust');
  for (const { text } of notes) assert.ok(card.includes(text), `"${text}" is not in: ${card}`);
}

async function assertTableIs(user, { sampled_ns, rows }) {
  assertShows(await user.text('#total strong'), sampled_ns);
  const shown = await user.page.$$eval('#functions tbody tr', (lines) => lines.map(({ cells }) => [cells[4].title, cells[0].textContent, cells[2].textContent]));
  for (const row of rows.slice(0, 4)) {
    const [, self, total] = shown.find(([title]) => title.replace(/ in .*/, '') === row.function);
    assertShows(self || '0%', row.self);
    assertShows(total, row.total);
  }
}

test("a trace's page has its report's notes and count of samples", async (t) => {
  const user = await visit(t, browser, pageOf('view', first));
  // What is in the other state has a tab here.
  await assertHasNotes(user, tracepipeJson(['report', first, 'lines']).notes.filter(({ key }) => key !== 'other_state'));
  assert.equal(amount(await user.text('#total strong + p')), tracepipeJson(['report', first, 'top']).samples);
});

test("a snapshot's page has its report's notes", async (t) => {
  const snapshot = corpus('ocvs-post1GC.gcdump');
  const user = await visit(t, browser, pageOf('view', snapshot));
  await assertHasNotes(user, tracepipeJson(['heap', 'report', snapshot]).notes);
  assert.match(await user.text('#trust'), /78\.5% of the bytes .* did not name/);
  assert.doesNotMatch(await user.text('#trust'), /whole/);
});

test("a comparison's page has its notes, its filters and its measure", async (t) => {
  const diff = ['diff', first, second, '--measure', 'exceptions', '--scale', 'total', '--from', '100ms'];
  const user = await visit(t, browser, pageOf(...diff));
  const { notes, scale } = tracepipeJson(diff);
  await assertHasNotes(user, [...notes, { text: 'Made with --from 100ms' }]);
  assert.equal(notes.some(({ key }) => key === 'scale'), scale !== 1);
  assert.equal(await user.text('#total h3'), 'Change in exceptions');
});

test('a missing PDB is explained, in the notes and in place of the source', async (t) => {
  const bare = scratch();
  copyFileSync(program.replace(/dll$/, 'runtimeconfig.json'), join(bare, 'workload.runtimeconfig.json'));
  const image = readFileSync(program);
  image.write('missing!.pdb', image.indexOf('workload.pdb'));
  writeFileSync(join(bare, 'workload.dll'), image);
  const user = await visit(t, browser, pageOf('view', record('bare', join(bare, 'workload.dll'))));
  await user.click('#functions td:last-child', 'Story.Spin');
  for (const place of ['#trust', '#detail']) assert.match(await user.text(place), /no PDB, as in workload.*--symbols/);
});

test('the notes follow the selection', async (t) => {
  const trace = corpus('dotnetdiag-net5-webapp.nettrace');
  const user = await visit(t, browser, pageOf('view', trace), { fragment: '#tab=wall' });
  const [, , { thread }] = tracepipeJson(['report', trace, 'threads']).rows;
  await user.choose('#thread', new RegExp(`\\b${thread}\\b`));
  const [, share] = /In this selection: (\S+) of the .*frames have no name/.exec(await user.text('#trust'));
  const named = (...options) => tracepipeJson(['report', trace, 'top', '--state', 'all', ...options]).named_share;
  assertShows(share, 1 - named('--thread', `${thread}`));
  assert.ok(Math.abs(named() - named('--thread', `${thread}`)) > 0.002);

  const { time_ns } = listEvents(first, '--event', 'Thread/Sample', '-n', '100').at(-1);
  const brief = await visit(t, browser, pageOf('view', first), { fragment: `#tab=wall&range=${time_ns - 5e6}_${time_ns + 5e6}` });
  assert.match(await brief.text('#trust'), /In this selection: With \d+ samples? the shares are rough/);
});

test('My code gives the figures of --mine', async (t) => {
  const user = await visit(t, browser, pageOf('view', first));
  await user.page.keyboard.press('m');
  await assertTableIs(user, tracepipeJson(['report', first, 'top', '--mine']));
  assert.doesNotMatch(await user.text('#functions'), /System/);
  await user.click('#measures button', 'Exceptions');
  assert.match(await user.text('#hottest'), /85\.7%\s+Story\.Refuse.*\s+14\.3%\s+\S*lambda/);
  assert.match(await user.text('#top-labels'), /14\.3%\s+FormatException/);
});

test('the process picker gives the figures of --process', async (t) => {
  const user = await visit(t, browser, pageOf('view', first, second));
  const report = (...args) => tracepipeJson(['report', first, second, ...args]);
  await assertTableIs(user, report('top'));
  assertShows(await user.text('#paused strong'), report('gc').paused_share);
  const { pid } = tracepipeJson(['info', second]);
  await user.choose('#process', new RegExp(`^workload \\(${pid}\\)`));
  await user.reload();
  await assertTableIs(user, report('top', '--process', `${pid}`));
  assertShows(await user.text('#paused strong + p'), report('gc', '--process', `${pid}`).pause_ns);
  assertShows(await user.text('#paused strong'), report('gc', '--process', `${pid}`).paused_share);
});

test('code that could belong to several lines is shown with their range', async (t) => {
  // Which code gets a range is up to the JIT, so here every line of the page's data becomes one.
  const path = pageOf('view', first);
  const widen = (_, start, packed) => {
    const data = JSON.parse(gunzipSync(Buffer.from(packed, 'base64')));
    for (const { frames } of data.profiles) frames.last_line = frames.line.map((line) => line && line + 2);
    return start + gzipSync(JSON.stringify(data)).toString('base64');
  };
  writeFileSync(path, readFileSync(path, 'utf8').replace(/(<script id="data"[^>]*>)([^<]*)/, widen));
  const user = await visit(t, browser, path, { fragment: '#selected=Workload.Story.Spin' });
  const [, from, to] = /(\d+)-(\d+)/.exec(await user.text('#source [aria-selected] td:nth-child(3)'));
  assert.equal(to - from, 2);
});

test('a page that replaces another says so', () => {
  const [trace, snapshot] = ['a.nettrace', 'a.gcdump'].map((name) => join(folder, name));
  copyFileSync(first, trace);
  copyFileSync(corpus('perfview-test1.gcdump'), snapshot);
  assert.doesNotMatch(tracepipe(['view', trace]).stderr, /in place of/);
  assert.match(tracepipe(['view', snapshot]).stderr, /Wrote .*a\.html, in place of an earlier page.*-o/);
});
