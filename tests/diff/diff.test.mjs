import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { listEvents } from '../support/events.mjs';
import { assertNear, corpus, root, scratch, startFor, sum, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { browserTrace, hooksTrace } from '../viewer/browser_trace.mjs';
import { workload } from '../viewer/story.mjs';
import { assertShows, openTab } from '../viewer/tab.mjs';
import { loadedTrace } from './loaded_trace.mjs';

const PRICE = 'Workload.Steady.Price';
const price = (rows) => rows.find((row) => row.function === PRICE);
const folder = scratch();

// At this rate each method gets thousands of samples, which puts 20% well beyond noise.
function record(name, percent) {
  const path = join(folder, `${name}.nettrace`);
  tracepipe(['collect', '--rate', '8000', '-o', path, '--', 'dotnet', workload(), 'steady', String(percent)]);
  return path;
}

const [first, second, slower] = [record('first', 0), record('second', 0), record('slower', 20)];

test('two recordings of one program pass', () => {
  const { failed, unit } = tracepipeJson(['diff', first, second, '--fail-above', '5%']);
  assert.deepEqual([failed, unit], [false, 'ns']);
  assert.equal(tracepipeJson(['diff', second, first, '--fail-above', '5%']).failed, false);
});

test('a pass on too few samples says so', () => {
  const { stderr } = tracepipe(['diff', first, first, '--fail-above', '0.1%']);
  assert.match(stderr, /Passed, but .* no function shows a change below \d/);
  assert.doesNotMatch(tracepipe(['diff', first, first, '--fail-above', '50%']).stderr, /Passed, but/);
});

test('a 20% regression in one method fails, and is named first', () => {
  const { status, stdout, stderr } = tryTracepipe(['diff', first, slower, '--fail-above', '5%']);
  assert.equal(status, 6, stdout);
  assert.match(stdout.split('\n').find((line) => line.includes('Workload.')), /slower +Workload\.Steady\.Price/);
  assert.match(stderr, /Steady\.Price went from .* above the limit of 5%/);

  const [row] = tracepipeJson(['diff', first, slower]).rows;
  assert.equal(row.function, PRICE);
  assertNear(row.change, 0.2, 0.1);
  tracepipe(['diff', first, slower, '--fail-above', '40']);
});

test('the same change the other way passes, as faster', () => {
  const row = price(tracepipeJson(['diff', slower, first, '--fail-above', '5%']).rows);
  assert.ok(row.significant && row.change < 0);
});

test('a gate fails when everything takes twice as long, unless told to scale', () => {
  const half = join(folder, 'half.nettrace');
  const times = listEvents(first, '--event', 'Thread/Sample').map((event) => event.time_ns);
  tracepipe(['slice', first, '-o', half, '--from', `${Math.round(times[times.length >> 1] / 1e6)}ms`]);
  const gate = ['diff', half, first, '--fail-above', '15%', '--include', 'Steady'];
  const { status, stdout, stderr } = tryTracepipe([...gate, '--json']);
  assert.equal(status, 6);
  assert.equal(JSON.parse(stdout).failed, true);
  assert.match(stderr, /most functions grew by \d+%.*--scale auto/);
  const scaled = tracepipeJson([...gate, '--scale', 'auto']);
  assertNear(scaled.scale, 0.5, 0.15);
  tracepipe(['diff', half, first]);
});

test('a change between recordings of one length is put in doubt, with the remedy', () => {
  const DOUBT = /ran for a fixed time.*--scale total --from/;
  const partial = join(folder, 'partial.nettrace');
  tracepipe(['slice', first, '-o', partial, '--exclude', 'Steady.Price']);
  const { status, stderr } = tryTracepipe(['diff', partial, first, '--fail-above', '5%']);
  assert.equal(status, 6);
  assert.match(stderr, DOUBT);
  assert.doesNotMatch(tracepipe(['diff', partial, first, '--scale', 'none']).stderr, DOUBT);
  assert.doesNotMatch(tracepipe(['diff', first, first]).stderr, DOUBT);
  const unequal = tracepipe(['diff', hooksTrace('hooks', 100), hooksTrace('hooks', 200)]);
  assert.match(unequal.stdout, /slower/);
  assert.doesNotMatch(unequal.stderr, DOUBT);
});

test('more CPU time in a fixed time passes if the earlier run was waiting for it, and only then', () => {
  const gate = (before) => tracepipeJson(['diff', before, loadedTrace(1, 0), '--fail-above', '5%']);
  const { failed, scale, notes } = gate(loadedTrace(0.5, 0.5));
  assert.deepEqual([failed, scale, notes.map(({ key }) => key)], [false, 0.5, ['scale', 'busy_machine']]);
  assert.equal(tryTracepipe(['diff', loadedTrace(0.5, 0), loadedTrace(1, 0), '--fail-above', '5%']).status, 6);
});

test('a run that waited is compared as recorded if most of its work is unchanged', () => {
  const { scale, notes, rows } = tracepipeJson(['diff', loadedTrace(1, 0, [0, 0, 1, 2]), loadedTrace(0.75, 0.25, [0, 1, 2]), '--fail-above', '5%']);
  assert.deepEqual([scale, notes.map(({ key }) => key)], [1, ['fixed_time']]);
  assert.deepEqual(rows.map(({ change }) => change), [-0.5, 0, 0]);
});

for (const sampler of ['auto', 'runtime']) {
  test(`a recording by the ${sampler} sampler holds the waits for a processor`, (t) => {
    const [cpu] = /(?<=Cpus_allowed_list:\s+)\d+/.exec(readFileSync('/proc/self/status', 'utf8'));
    for (let rival = 0; rival < 2; rival++) startFor(t, 'taskset', ['-c', cpu, 'sh', '-c', 'while :; do :; done']);
    const path = join(folder, `crowded-${sampler}.nettrace`);
    tracepipe(['collect', '--sampler', sampler, '-o', path, '--', 'taskset', '-c', cpu, 'dotnet', workload(), 'story']);
    const total = (field) => sum(listEvents(path, '--event', 'CpuWait').map(({ fields }) => fields[field]));
    // On one core with two rivals, the scheduler gives it between a third and two thirds.
    assert.ok(total('CpuNs') > 0 && total('CpuNs') < 0.75 * total('IntervalNs'));
    assert.ok(total('WaitNs') > total('CpuNs') / 3);
  });
}

test('times are not compared with counts', () => {
  const { status, stderr } = tryTracepipe(['diff', browserTrace(), first]);
  assert.equal(status, 2);
  assert.match(stderr, /one sampler measures time, and the other only counts/);
});

test('unscaled weights are those of the reports', () => {
  const { total, rows, scale } = tracepipeJson(['diff', first, slower, '--scale', 'none']);
  assert.equal(scale, 1);
  for (const [side, trace] of [['before', first], ['after', slower]]) {
    const top = tracepipeJson(['report', trace, 'top']);
    assertNear(total[side], top.sampled_ns, 1);
    assertNear(price(rows)[side], price(top.rows).self * top.sampled_ns, top.sampled_ns * 1e-5);
  }
});

test('the flame graph is red where it got slower, and blue the other way', async (t) => {
  const browser = await launchBrowser();
  t.after(() => browser.close());
  for (const [name, before, after, sign] of [['red', first, slower, 1], ['blue', slower, first, -1]]) {
    await t.test(name, async (t) => {
      const path = join(folder, `${name}.html`);
      const row = price(tracepipeJson(['diff', before, after, '-o', path]).rows);
      const tab = await openTab(t, browser, path);
      const cells = await tab.cells(PRICE);
      assertShows(cells[0], row.before);
      assertShows(cells[1], row.after);
      assert.match(await tab.text('#hottest'), /Steady\.Price/);

      await tab.page.keyboard.press('i');
      assert.equal((await tab.hover(1, 0.01))[0], PRICE);
      const [red, , blue] = await tab.page.locator('#flame').evaluate((canvas) => [...canvas.getContext('2d').getImageData(250, 23, 1, 1).data]);
      assert.ok(sign * (red - blue) > 20, `red ${red}, blue ${blue}`);
    });
  }
});

test('other measures compare too, and a trace equals itself', () => {
  const trace = corpus('filtrace-exceptions.nettrace');
  const { total, rows } = tracepipeJson(['diff', trace, trace, '--measure', 'exceptions', '--fail-above', '0']);
  assert.deepEqual([total.before, total.after], [2000, 2000]);
  assert.ok(rows.length > 0 && rows.every((row) => !row.significant));
});

test('a gate never passes for want of samples, and bad arguments are refused', () => {
  const empty = tryTracepipe(['diff', first, corpus('filtrace-jit.nettrace'), '--fail-above', '5%']);
  assert.equal(empty.status, 2);
  assert.match(empty.stderr, /filtrace-jit\.nettrace: no samples were recorded/);
  for (const limit of ['five', '-5%', '5%%', 'nan', ''])
    assert.equal(tryTracepipe(['diff', first, second, `--fail-above=${limit}`]).status, 3, limit);

  const copy = join(folder, 'copy.nettrace');
  copyFileSync(first, copy);
  assert.notEqual(tryTracepipe(['diff', copy, second, '-o', copy]).status, 0);
  assert.notEqual(tryTracepipe(['diff', second, copy, '-o', copy]).status, 0);
  assert.ok(readFileSync(copy).equals(readFileSync(first)));
});

test('a baseline of the first release, which has other stacks and names, is pointed out', () => {
  const released = join(root, 'tests/cli/released/os-v4.nettrace.zst');
  const warns = (before, after) => tracepipeJson(['diff', before, after]).notes.some(({ key }) => key === 'different_versions');
  assert.deepEqual([warns(released, first), warns(released, released), warns(first, second)], [true, false, false]);
});
