// Sessions and samples from the page itself, without threads and with them.
/* global Module, tracepipe */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test, { after } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { judgeCount, judgeEvents } from '../support/judge.mjs';
import { assertNear, project, scratch, tracepipe as tool, tracepipeJson } from '../support/tool.mjs';
import { BRIEF_SPLIT, openTab, SAMPLER, sampleSplit, serve, SPLITS } from './support.mjs';

// On a loaded machine a sampled share then errs by about one point, so five are five deviations.
const SPLIT_MS = 2000;

const built = project('tests/wasm/workload');
const browser = await launchBrowser();
after(() => browser.close());

const share = (file, name) => tracepipeJson(['report', file, 'top']).rows.find((row) => row.function === name);
const orderCount = (file) => tracepipeJson(['info', file]).event_types.find((type) => type.name === 'order_placed').count;

async function downloaded(page, start) {
  const [download] = await Promise.all([page.waitForEvent('download'), page.evaluate(start)]);
  const file = join(scratch(), download.suggestedFilename());
  await download.saveAs(file);
  return file;
}

for (const variant of ['plain', 'threads']) {
  test(variant, async (t) => {
    // The page without threads has the coarse clock.
    const url = await serve(join(built, variant), variant === 'threads');
    const tab = await openTab(browser, url, { session: { providers: ['Example-Shop'] } });
    const { page } = tab;
    t.after(() => page.close());
    await tab.hasRun();

    await t.test('a session from configuration sees main(), and TraceEvent reads its download', async () => {
      const file = await downloaded(page, async () => {
        Module._place_orders(2);
        await tracepipe.startupSession.download();
      });
      assert.match(file, /trace\.\d+\.nettrace$/);
      const events = judgeEvents(file).filter((event) => event.provider === 'Example-Shop');
      assert.deepEqual(events.map((event) => event.fields), [{ init_result: 0 }, { items: 0, customer: 'Ada' }, { items: 1, customer: 'Ada' }]);
      assert.equal(events[1].stack.length, 1, 'place_orders');
    });

    await t.test('one task may write far more than the buffer holds', async () => {
      const file = await tab.save(async () => {
        Module.session = await tracepipe.startSession({ providers: ['Example-Shop:0x1:4'], bufferMB: 0.25 });
        Module._place_orders(100000);
        return Module.session.stop();
      });
      const { complete, lost, out_of_order, by_type } = judgeCount(file);
      assert.deepEqual([complete, lost, out_of_order, by_type['Example-Shop/1']], [true, 0, 0, 100000]);
      assert.deepEqual(await page.evaluate(() => Module.session.result), { events: 100000, lost: 0, error: undefined });
    });

    await t.test('the largest events find room in the smallest buffer', async () => {
      const result = await page.evaluate(async () => {
        const session = await tracepipe.startSession({ providers: ['Example-Shop'], bufferMB: 0.25 });
        Module._place_long_orders(2000);
        await session.stop();
        return session.result;
      });
      assert.deepEqual(result, { events: 2000, lost: 0, error: undefined });
    });

    for (const version of [4, 6]) {
      await t.test(`C records a file of version ${version} within one task`, async () => {
        const file = await downloaded(page, `Module.kept = Module._record_at_once(7, ${version})`);
        assert.match(file, /own\.nettrace$/);
        assert.equal(tracepipeJson(['info', file]).version, version);
        assert.deepEqual([judgeCount(file).by_type['Example-Shop/1'], await page.evaluate(() => Module.kept)], [7, 7]);
      });
    }

    for (const [name, split] of Object.entries(SPLITS)) {
      await t.test(`a 70/30 split: ${name}`, async (subtest) => {
        const { top, sampled, timed, timedMs, wallMs } = await sampleSplit(tab, split, SPLIT_MS);
        subtest.diagnostic(`sampled ${sampled}, timed ${timed}; ${top.samples} samples in ${timedMs} of ${wallMs} ms`);
        // A loaded machine moves the true split, so the program's own clock is the judge.
        assertNear(timed, 0.7, 0.2, 'the timed share');
        assertNear(sampled, timed, 0.05, 'the sampled share');
        assert.equal(top.named_share, 1);
        assertNear(top.sampled_ns / 1e6, timedMs, 0.15 * timedMs, 'the sampled time');
        if (split.bursts) assert.ok(wallMs > 1.5 * timedMs, 'the page was idle between bursts');
      });
    }

    if (variant === 'threads') {
      await t.test('calls far shorter than a step of the clock are told apart', async (subtest) => {
        const { sampled } = await sampleSplit(tab, BRIEF_SPLIT, 2 * SPLIT_MS);
        subtest.diagnostic(`sampled ${sampled}`);
        assertNear(sampled, 0.7, 0.1, 'the sampled share');
      });
    }

    await t.test('interpreted methods are sampled, and an escaped exception leaves no frame running', async () => {
      const file = await tab.save(async (provider) => {
        const session = await tracepipe.startSession({ providers: [provider] });
        Module._interpret(250);
        Module.onCall = () => {
          throw new Error('escapes');
        };
        await Promise.resolve().then(Module._visit_page).catch(() => {});
        await new Promise((resolve) => setTimeout(resolve, 300));
        return session.stop();
      }, SAMPLER);
      assert.ok(share(file, 'Lib.List.sort').self > 0.6);
      assert.ok(share(file, 'App.run').total > 0.7);
    });

    await t.test('collectMetrics polls counters', async () => {
      const file = await tab.save(async () => {
        const timer = setInterval(() => Module._place_orders(1), 10);
        const trace = await tracepipe.collectMetrics({ durationSeconds: 0.5, intervalSeconds: 0.1, skipDownload: true });
        clearInterval(timer);
        return trace;
      });
      assert.match(tool(['report', file, 'counters']).stdout, /orders.*[1-9]/);
    });

    if (variant === 'threads') {
      await t.test('workers write beside the page, and kept plus lost is what was written', async () => {
        const file = await tab.save(async () => {
          const session = await tracepipe.startSession({ providers: ['Example-Shop'] });
          Module._start_worker(50000);
          Module._start_worker(50000);
          Module._place_orders(50000);
          while (Module.workersDone !== 2) await new Promise((resolve) => setTimeout(resolve, 10));
          return session.stop();
        });
        const { complete, lost, out_of_order, by_type } = judgeCount(file);
        assert.deepEqual([complete, out_of_order, by_type['Example-Shop/1'] + lost], [true, 0, 150000]);
      });
    }

    await t.test('faulty options are refused, and a shutdown completes the traces', async () => {
      await assert.rejects(page.evaluate(() => tracepipe.startSession({ providers: ['Shop:nonsense'] })), /Name\[:keywords/);
      await assert.rejects(page.evaluate(() => tracepipe.startSession({ bufferMB: 0.1 })), /below 0\.25/);
      await assert.rejects(page.evaluate(() => tracepipe.connect('http://127.0.0.1')), /not a ws:/);
      const file = await tab.save(async () => {
        const session = await tracepipe.startSession();
        Module._place_orders(5);
        Module._shut_down();
        return session.stop();
      });
      assert.deepEqual([tracepipeJson(['info', file]).complete, orderCount(file)], [true, 5]);
      await assert.rejects(page.evaluate(() => tracepipe.startSession()), /shut the library down/);
      assert.deepEqual(tab.errors, []);
    });
  });
}
