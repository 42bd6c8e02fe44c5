// needs: dotnet perf-events
// What `watch` costs a service, and what it costs itself. PARTS may name some of: slowdown cost targets.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, project, scratch, start, until } from '../tests/support/tool.mjs';
import { median, printTable } from './support/measure.mjs';
import { cpuSeconds, ONE_CORE, residentMiB } from './support/process.mjs';
import { compareServices, startPair } from './support/services.mjs';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 12);
const ROUND_SECONDS = 6;
// With a request always waiting, a service that may use only one core keeps it busy.
const CLIENTS = 8;
const STEADY_MS = 31_000;
const TARGETS = 50;
const store = join(project('examples/store'), 'store.dll');

/** @param {string[]} wrapper */
async function startStore(wrapper = []) {
  const [program, ...args] = [...wrapper, 'dotnet', store];
  const job = start(program, args, { cwd: scratch(), timeout: 0 });
  const [, url] = await job.waitFor(/listens on (\S+?)\/?\s/);
  /** @param {string} path */
  const get = async (path) => (await fetch(url + path)).text();
  return Object.assign(job, { get, url });
}

/** @param {string[]} args */
async function startWatch(...args) {
  const dir = scratch();
  const job = start(binary, ['watch', '--dir', dir, ...args], { timeout: 0 });
  await job.waitFor(/Watching/);
  const chunks = () => readdirSync(join(dir, 'chunks')).filter((name) => name.endsWith('.zst')).map((name) => join(dir, 'chunks', name));
  const stop = () => job.kill('SIGTERM') && job.exited;
  return Object.assign(job, { chunks, stop });
}

/** Sampling costs something at each context switch, of which short requests have more. */
async function slowdown() {
  const rows = [];
  for (const workMs of [10, 1]) {
    const { pair, path, stop } = await startPair(workMs, ONE_CORE);
    const load = { path, clients: CLIENTS, rounds: ROUNDS, seconds: ROUND_SECONDS };
    const { plain, change } = await compareServices(pair, (pid) => startWatch('-p', `${pid}`), load);
    stop();
    rows.push([`${workMs} ms and ten awaits`, `${(100 * plain.cores).toFixed(1)}%`, plain.rate, change]);
  }
  printTable([[`A request; ${ROUNDS} × ${ROUND_SECONDS} s`, "Service's CPU, of one core", 'Requests/s without', 'With the defaults'], ...rows]);
}

/** Leaves out the first chunk, with the attach. @param {string} name @param {string[]} args @param {string[] | null} paths */
async function steadyState(name, args, paths) {
  const service = await startStore(ONE_CORE);
  const load = paths && start('dotnet', [store, 'load', service.url, '--seconds', '600', '--clients', `${CLIENTS}`, ...paths], { timeout: 0 });
  await sleep(paths ? 20_000 : 1000); // until its code is compiled
  const watch = await startWatch('-p', `${service.pid}`, ...args);
  await sleep(3000);
  const [before, servedBefore] = [cpuSeconds(watch.pid), cpuSeconds(service.pid)];
  await sleep(STEADY_MS - 3000);
  const share = (/** @type {number} */ seconds) => `${(seconds * 100_000 / (STEADY_MS - 3000)).toFixed(2)}%`;
  const row = [name, share(cpuSeconds(service.pid) - servedBefore), share(cpuSeconds(watch.pid) - before), residentMiB(watch.pid, 'VmHWM')];
  const sizes = watch.chunks().slice(1).map((path) => statSync(path).size / 1000);
  await watch.stop();
  load?.kill();
  service.kill();
  return [...row, median(sizes)];
}

async function ownCost() {
  printTable([
    ['Service', 'Its CPU, of one core', "watch's CPU", "watch's peak MiB", 'KB a chunk'],
    await steadyState('idle', [], null),
    await steadyState('one core busy', [], ['/search']),
    await steadyState('the same, with --requests', ['--requests'], ['/search']),
  ]);
}

async function manyTargets() {
  const services = [];
  for (let i = 0; i < TARGETS; i++) {
    services.push(await startStore());
    await services[i].get('/orders/1');
  }
  const watch = await startWatch('-n', 'store');
  await until(() => watch.chunks().length >= TARGETS, 'a chunk of each');
  const [before, began] = [cpuSeconds(watch.pid), performance.now()];
  await sleep(10_000);
  const share = (cpuSeconds(watch.pid) - before) * 100_000 / (performance.now() - began);
  const threads = /Threads:\s+(\d+)/.exec(readFileSync(`/proc/${watch.pid}/status`, 'utf8'))?.[1] ?? '';
  printTable([['Idle services', "watch's CPU", "watch's peak MiB", 'Threads'], [TARGETS, `${share.toFixed(1)}%`, residentMiB(watch.pid, 'VmHWM'), threads]]);
  await watch.stop();
  for (const service of services) service.kill();
}

const parts = { slowdown, cost: ownCost, targets: manyTargets };
const chosen = process.env.PARTS?.split(' ') ?? Object.keys(parts);
for (const [name, part] of Object.entries(parts)) if (chosen.includes(name)) await part();
