// What recording requests costs a busy route, and what reporting a million of them costs the tool.
// needs: build dotnet stock-tools perf-events time
import { closeSync, openSync, readFileSync, statSync, writeSync } from 'node:fs';
import { Agent, get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { FREQUENCY, START_TICKS } from '../tests/formats/encode.mjs';
import { activity, RUNNING, BLOCKED, Story, StoryWriter } from '../tests/requests/events.mjs';
import { startWorkload } from '../tests/requests/support.mjs';
import { binary, scratch, start, stock, until } from '../tests/support/tool.mjs';
import { measure, median, printTable } from './support/measure.mjs';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
const SECONDS = Number(process.env.BENCH_SECONDS ?? 11);
const CLIENTS = 4;
const TICKS_A_SECOND = 100;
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
  nothing: [],
  ...(process.env.BENCH_BASELINE && { '`collect` of the baseline': [process.env.BENCH_BASELINE, 'collect'] }),
  '`collect`': [binary, 'collect'],
  '`collect --requests`': [binary, 'collect', '--requests'],
  '`collect --requests --awaits always`': [binary, 'collect', '--requests', '--awaits', 'always'],
  '`dotnet-trace`, same providers, no awaits': [stock('dotnet-trace'), 'collect', '--providers', SAME_PROVIDERS.join(',')],
};

/** @param {number} pid */
function cpuSeconds(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ').slice(11, 13).map(Number) ?? [];
  return (user + system) / TICKS_A_SECOND;
}

/** Keeps the service busy, and returns how many requests it answered. @param {string} url @param {number} seconds */
async function load(url, seconds) {
  const agent = new Agent({ keepAlive: true });
  const end = Date.now() + 1000 * seconds;
  let count = 0;
  const client = async () => {
    for (; Date.now() < end; count++) await new Promise((done) => get(url, { agent }, (response) => response.resume().on('end', done)));
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
  agent.destroy();
  return count;
}

/** @param {{pid: number, url: string}} service @param {string[]} recorder @param {number} seconds */
async function serve(service, [program, ...args], seconds) {
  const tool = program ? start(program, [...args, '-p', `${service.pid}`, '-o', trace]) : null;
  await tool?.waitFor(/Recording|Output File/);
  // Until the service has listed its code for the recorder.
  await until(async () => {
    const before = cpuSeconds(service.pid);
    await sleep(200);
    return cpuSeconds(service.pid) - before < 0.05;
  }, 'the service to fall idle');
  const cpu = () => [cpuSeconds(service.pid), tool ? cpuSeconds(tool.pid) : 0];
  const before = cpu();
  const count = await load(`${service.url}/ten-awaits`, seconds);
  const [serviceUs, toolUs] = cpu().map((after, i) => (1e6 * (after - before[i])) / count);
  tool?.kill('SIGINT');
  await tool?.exited;
  return { rate: count / seconds, serviceUs, toolUs };
}

async function measureRecording() {
  const service = await startWorkload('dotnet');
  await serve(service, RECORDERS['`collect --requests --awaits always`'], 2);
  await serve(service, [], 2);
  /** @type {{rate: number, serviceUs: number, toolUs: number}[][]} */
  const rounds = [];
  while (rounds.length < ROUNDS) {
    const round = [];
    for (const recorder of Object.values(RECORDERS)) round.push(await serve(service, recorder, SECONDS));
    rounds.push(round);
  }
  service.kill();
  printTable([
    [`1 ms of work and ten awaits; median of ${ROUNDS} × ${SECONDS} s`, 'Requests/s', 'Change', "Service's CPU, µs a request", "Recorder's"],
    ...Object.keys(RECORDERS).map((name, i) => [
      name,
      Math.round(median(rounds.map((round) => round[i].rate))),
      `${(100 * (median(rounds.map((round) => round[i].rate / round[0].rate)) - 1)).toFixed(1)}%`,
      `${Math.round(median(rounds.map((round) => round[i].serviceUs)))}`,
      Math.round(median(rounds.map((round) => round[i].toolUs))),
    ]),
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
