// What recording requests costs a busy route, and what reporting a million of them costs the tool.
// BASELINE may name the build folder of another version, and BENCH_ONLY a pattern for the recorders.
// needs: build dotnet stock-tools perf-events time
import { closeSync, openSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { FREQUENCY, START_TICKS } from '../tests/formats/encode.mjs';
import { activity, RUNNING, BLOCKED, Story, StoryWriter } from '../tests/requests/events.mjs';
import { binary, scratch, start, stock } from '../tests/support/tool.mjs';
import { measure, printTable } from './support/measure.mjs';
import { compareServices, startPair } from './support/services.mjs';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 4);
const SECONDS = Number(process.env.BENCH_SECONDS ?? 10);
const CLIENTS = 4;
const trace = join(scratch(), 'out.nettrace');

const OUTCOME = 'Status=httpContext.Response.StatusCode;Id=*Activity.Id;Values=httpContext.Request.RouteValues.*Enumerate';
/** Those that are always on with --requests. */
const SAME_PROVIDERS = [
  'System.Threading.Tasks.TplEventSource:0x40080:4',
  'Microsoft.AspNetCore.Hosting:0:4',
  'Microsoft-Windows-DotNETRuntime:0x1C001:4',
  `Microsoft-Diagnostics-DiagnosticSource:0x802:4:FilterAndPayloadSpecs="Microsoft.AspNetCore/Microsoft.AspNetCore.Hosting.EndRequest:-${OUTCOME}"`,
];
/** @type {Record<string, string[]>} */
const RECORDERS = {
  ...(process.env.BASELINE && { '`collect` of the baseline': [join(process.env.BASELINE, 'tracepipe'), 'collect'] }),
  '`collect`': [binary, 'collect'],
  '`collect --requests --awaits never --sampler none`': [binary, 'collect', '--requests', '--awaits', 'never', '--sampler', 'none'],
  '`collect --requests`': [binary, 'collect', '--requests'],
  '`collect --requests --awaits always`': [binary, 'collect', '--requests', '--awaits', 'always'],
  '`dotnet-trace`, same providers, no awaits': [stock('dotnet-trace'), 'collect', '--providers', SAME_PROVIDERS.join(',')],
};

async function measureRecording() {
  const { pair, path, stop } = await startPair(1);
  const load = { path, clients: CLIENTS, rounds: ROUNDS, seconds: SECONDS };
  /** @param {string[]} recorder */
  const attach = ([program, ...args]) => async (/** @type {number} */ pid) => {
    const tool = start(program, [...args, '-p', `${pid}`, '-o', trace], { timeout: 0 });
    await tool.waitFor(/Recording|Output File/);
    return tool;
  };
  const rows = [];
  for (const [name, recorder] of Object.entries(RECORDERS)) {
    if (!name.match(process.env.BENCH_ONLY ?? '')) continue;
    const { plain, recorded, change } = await compareServices(pair, attach(recorder), load);
    rows.push([name, plain.rate, change, plain.serviceUs.toFixed(), recorded.serviceUs.toFixed(), recorded.toolUs.toFixed()]);
  }
  stop();
  printTable([
    [`1 ms of work and ten awaits; ${ROUNDS} × ${SECONDS} s`, 'Requests/s without', 'Change', "Service's µs a request without", 'With', "Recorder's"],
    ...rows,
  ]);
}

const [REQUESTS, PER_BLOCK, THREADS, APART_US] = [1e6, 5000, 8, 50];

/** Each request has two awaits, and 15 events. Returns each thread's events. */
function blockOfRequests() {
  const story = new Story();
  for (let number = 1; number <= PER_BLOCK; number++) {
    const [at, id] = [number * APART_US, activity(number)];
    const [a, b, c] = [0, 3, 5].map((step) => 1 + ((number + step) % THREADS));
    story.switch(at, a, RUNNING).start(at + 1, a, number).leave(at + 10, a).switch(at + 11, a, BLOCKED);
    story.switch(at + 14, b, RUNNING).enter(at + 15, b, id).leave(at + 20, b).switch(at + 21, b, BLOCKED);
    story.switch(at + 24, c, RUNNING).enter(at + 25, c, id).stop(at + 30 + (number % 17), c, number).switch(at + 49, c, BLOCKED);
  }
  const threads = [...new Set(story.events.map(({ thread }) => thread))];
  return threads.map((id) => story.events.filter(({ thread }) => thread === id).map((event, i) => ({ ...event, sequence: i + 1 })));
}

/** The same block again and again. Its rows hold differences, so only the first is encoded anew. @param {string} path */
function writeMillionRequests(path) {
  const file = openSync(path, 'w');
  const writer = new StoryWriter().trace;
  const threads = blockOfRequests().map((events) => ({ events, rest: Buffer.concat(writer.rows(events).slice(2)) }));
  const blockTicks = (PER_BLOCK * APART_US * FREQUENCY) / 1e6;
  for (let block = 0; block < REQUESTS / PER_BLOCK; block++) {
    for (const { events, rest } of threads) {
      const ends = [events[0], events[events.length - 1]].map((event) => ({ ...event, ticks: event.ticks + block * blockTicks, sequence: event.sequence + block * events.length }));
      writer.block('events', writer.rows(ends).slice(0, 2), rest);
    }
    writer.sequencePoint(START_TICKS + (block + 1) * blockTicks, threads.map(({ events }) => [events[0].thread, (block + 1) * events.length]));
    for (const part of writer.parts.splice(0)) writeSync(file, part);
  }
  writeSync(file, writer.end());
  closeSync(file);
}

function measureReports() {
  const path = trace;
  writeMillionRequests(path);
  const views = [['requests'], ['requests', '--slowest'], ['request', 'slowest'], ['summary']];
  printTable([
    [`A million requests, ${Math.round(statSync(path).size / 2 ** 20)} MiB`, 'CPU, s', 'Peak, MiB'],
    ...views.map((view) => {
      const { cpuSeconds: seconds, peakMiB } = measure(binary, ['report', path, ...view], 3);
      return [`\`${view.join(' ')}\``, seconds, peakMiB];
    }),
  ]);
}

if (process.argv[2] !== 'reports') await measureRecording();
if (process.argv[2] !== 'recording') measureReports();
