// The DevTools profiler, judged by what a trace of Chromium itself holds.
/* global Module, tracepipe */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test, { after } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { project } from '../support/tool.mjs';
import { openTab, serve } from './support.mjs';

const built = project('tests/wasm/workload');
const browser = await launchBrowser();
after(() => browser.close());

const TOTAL = 'shop::total(){shop::tax::add(int)}';
const CHECKOUT = `shop_checkout{log_line ${TOTAL} shop_pay log_line}`;
const checkout = () => Module._shop_checkout();
const interpret = () => Module._interpret(1);

/** What each is called, its options, what it runs, and the entries that it must give. */
const CASES = [
  ['all calls', {}, checkout, CHECKOUT],
  ['performance.measure', { output: 'measure' }, checkout, CHECKOUT],
  ['include', { include: ['shop_*', 'shop::total'] }, checkout, 'shop_checkout{shop::total() shop_pay}'],
  ['exclude', { exclude: ['log_*', 'shop::total'] }, checkout, 'shop_checkout{shop::tax::add(int) shop_pay}'],
  ['a namespace', { namespaces: ['shop'] }, checkout, TOTAL],
  ['an inner namespace', { namespaces: ['shop::tax'] }, checkout, 'shop::tax::add(int)'],
  ['the compiled module', { modules: ['workload.wasm'], maxDepth: 1 }, checkout, 'shop_checkout'],
  ['another module', { modules: ['list.lua'] }, checkout, ''],
  ['maxDepth', { maxDepth: 2 }, checkout, 'shop_checkout{log_line shop::total() shop_pay log_line}'],
  ['minDurationMs', { minDurationMs: 249 }, checkout, 'shop_checkout{shop_pay}'],
  ['startAfterMs', { startAfterMs: 249 }, checkout, 'shop_checkout{shop_pay log_line}'],
  ['stopAfterMs', { stopAfterMs: 249 }, checkout, `shop_checkout{log_line ${TOTAL} shop_pay}`],
  ['startFunction', { startFunction: 'shop::total' }, checkout, `${TOTAL} shop_pay log_line`],
  ['stopFunction', { stopFunction: 'shop::total' }, checkout, `shop_checkout{log_line ${TOTAL}}`],
  ['longjmp', {}, () => Module._survive_jump(), 'survive_jump{approach{jump} log_line}'],
  ['an exception that escapes', {}, async () => {
    Module.onCall = () => {
      throw new Error('escapes');
    };
    await Promise.resolve().then(Module._visit_page).catch(() => {});
    Module._survive_jump();
  }, 'visit_page survive_jump{approach{jump} log_line}'],
  ['interop', { interop: true, maxDepth: 3, include: ['visit_page'] }, () => {
    Module.onCall = () => {};
    Module._visit_page();
  }, /^JS to Wasm: visit_page\{visit_page\{Wasm to JS: call_page Wasm to JS: emscripten_get_now/],
  ['a runtime', {}, interpret, 'App.run{Load Lib.List Lib.List.sort GC}'],
  ["a runtime's module, without GC", { modules: ['list.lua'], gc: false }, interpret, 'Load Lib.List Lib.List.sort'],
  ["a runtime's namespace, without loads", { namespaces: ['Lib'], typeLoads: false }, interpret, 'Lib.List.sort GC'],
];

/** Our entries of a trace, in the order of their writing, with times in microseconds. */
function entriesOf(events) {
  const begun = new Map();
  return events.flatMap(({ name, cat, ph, ts, args, id2 }) => {
    if (name === 'TimeStamp') return [{ label: args.data.message, start: args.data.start, end: args.data.end }];
    if (cat !== 'blink.user_timing') return [];
    if (ph === 'e') begun.get(id2.local + name).end = ts;
    if (ph !== 'b' && ph !== 'n') return [];
    const entry = { label: name, start: ts, end: ts };
    begun.set(id2.local + name, entry);
    return [entry];
  });
}

/** Writes entries as `outer{inner inner} next`, and fails if two overlap without nesting. */
function nest(entries) {
  // An entry is written when it ends, so of two with the same times the later one is outside.
  const queue = entries.toReversed().sort((a, b) => a.start - b.start || b.end - a.end);
  const inside = (end) => {
    const parts = [];
    while (queue.length > 0 && (queue[0].start < end)) {
      const entry = queue.shift();
      assert.ok(entry.end <= end, `${entry.label} outlasts its parent`);
      const inner = inside(entry.end);
      parts.push(inner ? `${entry.label}{${inner}}` : entry.label);
    }
    return parts.join(' ');
  };
  return inside(Infinity);
}

for (const variant of ['plain', 'threads']) {
  test(variant, async (t) => {
    const url = await serve(join(built, variant), true);
    await browser.startTracing(undefined, { categories: ['devtools.timeline', 'blink.user_timing'] });
    const silent = await openTab(browser, url, { profiler: { startup: false, include: ['none'] } });
    await silent.hasRun();
    const tab = await openTab(browser, url, { profiler: { include: ['none'] } });
    const { page } = tab;
    t.after(() => Promise.all([page.close(), silent.page.close()]));
    await tab.hasRun();
    // Each case leaves a mark, from which its entries are found by their times.
    for (const [name, options, run] of CASES) {
      await page.evaluate(`(async () => {
        tracepipe.stopProfiler();
        console.timeStamp(${JSON.stringify(`case ${name}`)}, performance.now(), performance.now(), 'cases');
        tracepipe.startProfiler(${JSON.stringify(options)});
        await (${run})();
      })()`);
    }
    await assert.rejects(page.evaluate(() => tracepipe.startProfiler({ depth: 1 })), /no profiler option is called depth/);
    await assert.rejects(page.evaluate(() => tracepipe.startProfiler({ include: 'a' })), /include must be of type Array/);
    const entries = entriesOf(JSON.parse(await browser.stopTracing()).traceEvents);
    const marks = CASES.map(([name]) => entries.find((entry) => entry.label === `case ${name}`).start);
    const between = (from, to = Infinity) =>
      nest(entries.filter(({ label, start }) => !label.startsWith('case ') && start >= from && start < to));

    await t.test('start-up, from the one tab that asked', () => {
      assert.equal(between(0, marks[0]), 'Start-up: load Start-up: initialize Start-up: main');
    });
    for (const [at, [name, , , expected]] of CASES.entries()) {
      await t.test(name, () => (expected.test ? assert.match : assert.equal)(between(marks[at], marks[at + 1]), expected));
    }
    assert.deepEqual(tab.errors, []);
  });
}
