// Each export is read by the program that it is meant for, and must agree with the reports.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Trace4, u32 } from '../formats/encode.mjs';
import { at, save } from '../formats/traces.mjs';
import { CHROMIUM, launchBrowser, openPage } from '../support/browser.mjs';
import { listEvents } from '../support/events.mjs';
import { assertNear, binary, corpus, root, runOk, scratch, sum, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { browserTrace, method } from '../viewer/browser_trace.mjs';
import { MARKUP, recordStory } from '../viewer/story.mjs';

const browser = await launchBrowser([], CHROMIUM); // the headless shell has no DevTools
after(() => browser.close());
const story = recordStory();

const add = (map, key, weight) => map.set(key, (map.get(key) ?? 0) + weight);

function convert(trace, format, ...options) {
  const path = join(scratch(), format === 'speedscope' ? 'out.speedscope.json' : `out.${format}`);
  tracepipe(['convert', trace, '--format', format, '-o', path, ...options]);
  return path;
}

const pprof = (path, ...options) => runOk('go', ['tool', 'pprof', ...options, path]).stdout;

// Each of these gives the self weight of every function name, in nanoseconds.
const SELF_WEIGHTS = {
  folded(path) {
    const self = new Map();
    for (const [, leaf, weight] of readFileSync(path, 'utf8').matchAll(/([^;\n]*) (\d+)$/gm)) add(self, leaf, Number(weight));
    return self;
  },
  speedscope(path) {
    const { profiles, shared } = JSON.parse(readFileSync(path, 'utf8'));
    const self = new Map();
    for (const { samples, weights } of profiles) samples.forEach((stack, i) => add(self, shared.frames[stack.at(-1)].name, weights[i]));
    return self;
  },
  chromium(path) {
    const self = new Map();
    const open = [];
    for (const event of JSON.parse(readFileSync(path, 'utf8')).traceEvents.filter(({ ph }) => ph === 'X')) {
      while (open.length > 0 && (open.at(-1).tid !== event.tid || open.at(-1).ts + open.at(-1).dur <= event.ts)) open.pop();
      const parent = open.at(-1);
      if (parent) {
        assert.ok(event.ts >= parent.ts && event.ts + event.dur <= parent.ts + parent.dur, 'spans nest');
        add(self, parent.name, -1000 * event.dur);
      }
      add(self, event.name, 1000 * event.dur);
      open.push(event);
    }
    return self;
  },
  pprof(path) {
    const self = new Map();
    const top = pprof(path, '-top', '-unit=ns', '-nodefraction=0');
    for (const [, weight, name] of top.matchAll(/^ *(\d+)ns +\S+% +\S+% +\S+ +\S+% +(.*)$/gm)) add(self, name, Number(weight));
    return self;
  },
};

const beganMs = Math.round(listEvents(story, '--event', 'Thread/Sample')[0].time_ns / 1e6);

const CASES = [
  [story, []],
  [story, ['--state', 'running', '--from', `${beganMs + 100}ms`, '--to', `${beganMs + 900}ms`, '--exclude', 'Aside']],
  [corpus('dotnetdiag-net5-webapp.nettrace'), ['--state', 'all']],
];

for (const [format, selfWeights] of Object.entries(SELF_WEIGHTS)) {
  test(`${format} has the report's total and self times`, () => {
    for (const [trace, filters] of CASES) {
      const top = tracepipeJson(['report', trace, 'top', '--state', 'all', ...filters]);
      const self = selfWeights(convert(trace, format, ...filters));
      const tolerance = top.sampled_ns * 1e-4;
      assertNear(sum([...self.values()]), top.sampled_ns, tolerance, 'the total');
      for (const { function: name } of top.rows.slice(0, 5)) {
        const share = sum(top.rows.filter((row) => row.function === name).map((row) => row.self));
        assertNear(self.get(name) ?? 0, share * top.sampled_ns, tolerance, name);
      }
    }
  });
}

/** The rows of speedscope's own table of functions, for its first profile. */
async function speedscopeTable(path) {
  const app = pathToFileURL(join(root, 'node_modules/speedscope/dist/release/index.html')).href;
  const { page, errors } = await openPage(browser, app);
  await page.locator('input[type=file]').setInputFiles(path);
  await page.getByText('Sandwich').click();
  await page.getByText('Workload.Story.Late').first().waitFor();
  const rows = await page.locator('tr').evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
  await page.close();
  assert.deepEqual(errors, []);
  return rows;
}

for (const format of ['speedscope', 'chromium', 'folded']) {
  test(`speedscope loads ${format}, and shows the report's share`, async () => {
    const filters = ['--include', 'Story.Early', '--include', 'Story.Late'];
    const top = tracepipeJson(['report', story, 'top', '--state', 'all', ...filters]);
    const [total] = (await speedscopeTable(convert(story, format, ...filters))).find((cells) => cells[2]?.includes('Story.Late'));
    const expected = top.rows.find((row) => row.function === 'Workload.Story.Late').total;
    assertNear(Number(/\(([\d.]+)%\)/.exec(total)[1]), 100 * expected, 0.51);
  });
}

test("DevTools' own trace engine nests the chromium export as the stacks were", async () => {
  const { traceEvents } = JSON.parse(readFileSync(convert(story, 'chromium', '--include', 'Story.Aside'), 'utf8'));
  const { page } = await openPage(browser, 'devtools://devtools/bundled/devtools_app.html');
  const paths = await page.evaluate(async (events) => {
    const { TraceModel, Handlers } = await import('./models/trace/trace.js');
    const model = TraceModel.Model.createWithAllHandlers();
    await model.parse(events);
    const parsed = model.parsedTrace();
    const pathsOf = (node) => (node.children.length ? node.children.flatMap(pathsOf) : ['']).map((rest) => `${node.entry.name};${rest}`);
    return Handlers.Threads.threadsInTrace(parsed.data ?? parsed).flatMap((thread) => [...thread.tree.roots].flatMap(pathsOf));
  }, traceEvents);
  await page.close();
  assert.ok(paths.length > 0);
  for (const path of paths) assert.match(path, /^System\.Threading\.Thread\..*;Workload\.Story\.Aside;/);
});

test('the timeline keeps the order of things, and the gaps where a thread did not run', () => {
  const { traceEvents } = JSON.parse(readFileSync(convert(story, 'chromium', '--state', 'running'), 'utf8'));
  const spansOf = (name) => traceEvents.filter((event) => event.name === `Workload.Story.${name}`);
  const earlyEnd = Math.max(...spansOf('Early').map(({ ts, dur }) => ts + dur));
  assert.ok(spansOf('Aside')[0].ts > earlyEnd - 50_000);
  assert.ok(spansOf('Late')[0].ts > earlyEnd + 650_000, 'two 200 ms turns and a 300 ms sleep lie between');
});

test('a timeline too large for DevTools gets a warning, in a pipe too, with a range that fits', () => {
  // Two methods with names of 10 KB take turns, each millisecond for 30 s.
  const [MANAGED, TICKS_PER_MS, SAMPLES] = [2, 10_000, 30_000];
  const sample = (_, i) => ({ type: 1, thread: 1, sequence: i + 1, ticks: at(i * TICKS_PER_MS), stack: 1 + (i % 2), payload: u32(MANAGED) });
  const name = (letter, i) => ({ type: 2, thread: 2, sequence: i + 1, ticks: at(SAMPLES * TICKS_PER_MS), payload: method(0x1000 * (i + 1), letter.repeat(10_000)) });
  const trace = save(new Trace4()
    .metadata(1, { provider: 'Microsoft-DotNETCore-SampleProfiler', id: 0, name: '' })
    .metadata(2, { provider: 'Microsoft-Windows-DotNETRuntimeRundown', id: 144, version: 1, name: '' })
    .stacks(1, [[0x1010], [0x2010]])
    .events(Array.from({ length: SAMPLES }, sample))
    .events(['a', 'b'].map(name))
    .end());
  const piped = (...options) => runOk('sh', ['-c', '"$0" "$@" | wc -c', binary, 'convert', trace, '--format', 'chromium', '-o', '-', ...options]);
  const whole = piped('--all-frames');
  const [, mebibytes, to] = /about (\d+) MiB may be more than DevTools can load.*--to (\d+ms)/.exec(whole.stderr);
  assertNear(Number(mebibytes), whole.stdout / 2 ** 20, 2);
  const part = piped('--to', to);
  assertNear(part.stdout / 2 ** 20, 64, 1);
  assert.doesNotMatch(part.stderr, /DevTools/);
});

test('a timeline that large leaves out its shortest calls, and says so', () => {
  // A method with a name of 10 KB is called every other millisecond for 60 s, and then once for 1 s.
  const [MANAGED, TICKS_PER_MS, BRIEF, LONG] = [2, 10_000, 60_000, 1000];
  const sample = (_, i) => ({ type: 1, thread: 1, sequence: i + 1, ticks: at(i * TICKS_PER_MS), stack: i < BRIEF ? 2 - (i % 2) : 2, payload: u32(MANAGED) });
  const name = (text, i) => ({ type: 2, thread: 2, sequence: i + 1, ticks: at((BRIEF + LONG) * TICKS_PER_MS), payload: method(0x1000 * (i + 1), text) });
  const trace = save(new Trace4()
    .metadata(1, { provider: 'Microsoft-DotNETCore-SampleProfiler', id: 0, name: '' })
    .metadata(2, { provider: 'Microsoft-Windows-DotNETRuntimeRundown', id: 144, version: 1, name: '' })
    .stacks(1, [[0x1010], [0x2010, 0x1010]])
    .events(Array.from({ length: BRIEF + LONG }, sample))
    .events(['Main', 'a'.repeat(10_000)].map(name))
    .end());
  const { stdout, stderr } = tracepipe(['convert', trace, '--format', 'chromium', '-o', '-']);
  assert.deepEqual(JSON.parse(stdout).traceEvents.filter(({ ph }) => ph === 'X').map(({ dur }) => dur / 1000), [BRIEF + LONG, LONG]);
  assert.match(stderr, /calls shorter than 1\.\d+ ms are left out.*--all-frames/);
});

test("a browser's samples are exported as counts, and drawn at their times", () => {
  const trace = browserTrace();
  const counts = new Map([['Shop.Cart.Total', 30], ['Shop.Cart.Main', 10]]);
  for (const format of ['speedscope', 'folded']) assert.deepEqual(SELF_WEIGHTS[format](convert(trace, format)), counts);
  assert.match(pprof(convert(trace, 'pprof'), '-raw'), /^Period: 1$/m);
  const drawn = SELF_WEIGHTS.chromium(convert(trace, 'chromium'));
  for (const [name, count] of counts) assert.equal(drawn.get(name), count * 10e6, name);
});

test("--state keeps the report's samples in a list of events, and every other event", () => {
  const trace = corpus('msperftools-gc-threads-exception.nettrace');
  const count = (state) => {
    const events = readFileSync(convert(trace, 'jsonl', '--state', state), 'utf8').trimEnd().split('\n');
    const samples = events.filter((line) => JSON.parse(line).provider.endsWith('SampleProfiler')).length;
    return { samples, others: events.length - samples };
  };
  const { others } = count('all');
  for (const state of ['running', 'waiting']) {
    const { samples } = tracepipeJson(['report', trace, 'top', '--state', state]);
    assert.ok(samples > 0);
    assert.deepEqual(count(state), { samples, others });
  }
});

test('pprof has source lines, counts and labels', () => {
  const path = convert(story, 'pprof', '--state', 'running');
  const lines = tracepipeJson(['report', story, 'lines']);
  const [hottest] = lines.rows;
  const [, weight, place] = /^ *(\d+)ns .*% +(.*)$/m.exec(pprof(path, '-top', '-lines', '-unit=ns'));
  assert.equal(place, `${hottest.function} ${hottest.file}:${hottest.line}`);
  assertNear(Number(weight), hottest.self * lines.sampled_ns, lines.sampled_ns * 1e-4);
  assert.match(pprof(path, '-top', '-sample_index=samples'), new RegExp(`of ${lines.samples} total`));
  assert.match(pprof(path, '-tags'), /state: .*\n.*running/);
});

test('the other measures are exported with their types', () => {
  const thrown = readFileSync(convert(story, 'folded', '--measure', 'exceptions'), 'utf8');
  assert.match(thrown, /;Workload\.Story\.Refuse;System\.InvalidOperationException 30$/m);

  const allocated = sum(tracepipeJson(['report', story, 'alloc']).rows.map((row) => row.bytes));
  const alloc = pprof(convert(story, 'pprof', '--measure', 'alloc'), '-top', '-unit=B');
  assert.match(alloc, /Type: alloc_space/);
  assertNear(Number(/of (\d+)B total/.exec(alloc)[1]), allocated, 100);

  const waits = SELF_WEIGHTS.speedscope(convert(story, 'speedscope', '--measure', 'contention'));
  assertNear(sum([...waits.values()]), tracepipeJson(['report', story, 'contention']).wait_ns, 10);
});

test('a name with quotes, markup and a semicolon stays one frame', () => {
  const { shared } = JSON.parse(readFileSync(convert(story, 'speedscope'), 'utf8'));
  assert.ok(shared.frames.some((frame) => frame.name === `Made.${MARKUP}`));
  assert.ok(readFileSync(convert(story, 'folded'), 'utf8').includes(`;Made.${MARKUP.replaceAll(';', ',')};`));
});

test('nothing to export is an error that says why, and leaves no file', () => {
  const path = join(scratch(), 'none.json');
  for (const [args, message] of [
    [[corpus('filtrace-jit.nettrace')], /no samples were recorded/],
    [[story, '--include', 'no such function'], /no samples match/],
  ]) {
    const { status, stderr } = tryTracepipe(['convert', ...args, '--format', 'speedscope', '-o', path]);
    assert.equal(status, 2);
    assert.match(stderr, message);
    assert.ok(!existsSync(path));
  }
});
