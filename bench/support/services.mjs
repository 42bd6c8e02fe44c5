// What a recorder costs a web service. Two copies take turns, and each is recorded in every other round.
import { Agent, get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { startWorkload } from '../../tests/requests/support.mjs';
import { sum, until } from '../../tests/support/tool.mjs';
import { cpuSeconds } from './process.mjs';
import { showChange, takeTurns } from './turns.mjs';

/** @typedef {{pid: number, url: string}} Service */
/** @typedef {(pid: number) => Promise<ReturnType<typeof import('../../tests/support/tool.mjs').start>>} Attach */
/** @typedef {{path: string, clients: number, rounds: number, seconds: number}} Load */
/** @typedef {{count: number, seconds: number, serviceSeconds: number, toolSeconds: number}} Tally */

const TURN_MS = 250;
const AWAITS = 10;
const WARM_UP_SECONDS = 4;
// On one busy core, the JIT takes this long to reach its last tier.
const TIERING_SECONDS = 25;
const TIERING_CLIENTS = 8;

/**
 * Two copies of a service, and the path of a route that computes for so long, between ten awaits.
 * @param {number} workMs @param {string[]} wrapper what goes before the command
 */
export async function startPair(workMs, wrapper = []) {
  const begin = () => startWorkload('dotnet', {}, { wrapper, timeout: 0 });
  const pair = [await begin(), await begin()];
  const path = `/ten-awaits/${await pair[0].get(`/steps-in/${(1000 * workMs) / AWAITS}`)}`;
  for (const service of pair) await reachLastTier(service.url + path);
  return { pair, path, stop: () => pair.forEach((service) => service.kill()) };
}

/** Keeps a service busy for one turn. @param {string} url @param {Agent} agent @param {number} clients */
async function loadForTurn(url, agent, clients) {
  const began = performance.now();
  let count = 0;
  const client = async () => {
    for (; performance.now() - began < TURN_MS; count++) await new Promise((done) => get(url, { agent }, (response) => response.resume().on('end', done)));
  };
  await Promise.all(Array.from({ length: clients }, client));
  return { count, seconds: (performance.now() - began) / 1000 };
}

/** @param {string} url */
async function reachLastTier(url) {
  const agent = new Agent({ keepAlive: true });
  for (let ms = 0; ms < 1000 * TIERING_SECONDS; ms += TURN_MS) await loadForTurn(url, agent, TIERING_CLIENTS);
  agent.destroy();
}

/** Until it has listed its code for the recorder. @param {Service} service */
function fallIdle({ pid }) {
  return until(async () => {
    const before = cpuSeconds(pid);
    await sleep(200);
    return cpuSeconds(pid) - before < 0.05;
  }, 'the service to fall idle');
}

/** @param {Service} plain @param {Service} recorded @param {Attach} attach @param {Load} load @returns {Promise<Tally[]>} */
async function round(plain, recorded, attach, { path, clients, seconds }) {
  const tool = await attach(recorded.pid);
  await fallIdle(recorded);
  const agent = new Agent({ keepAlive: true });
  const contenders = [[plain.pid], [recorded.pid, tool.pid]].map((pids, i) => ({
    pids,
    turn: () => loadForTurn([plain, recorded][i].url + path, agent, clients),
  }));
  const before = contenders.map(({ pids }) => pids.map(cpuSeconds));
  const results = await takeTurns(contenders, (1000 * seconds) / TURN_MS);
  const used = contenders.map(({ pids }, i) => pids.map((pid, j) => cpuSeconds(pid) - before[i][j]));
  agent.destroy();
  tool.kill('SIGINT');
  await tool.exited;
  return results.map((turns, i) => ({
    count: sum(turns.map((turn) => turn.count)),
    seconds: sum(turns.map((turn) => turn.seconds)),
    serviceSeconds: used[i][0],
    toolSeconds: used[i][1] ?? 0,
  }));
}

/** @param {Tally[]} tallies */
function summarise(tallies) {
  const total = (/** @type {keyof Tally} */ key) => sum(tallies.map((tally) => tally[key]));
  return {
    rate: total('count') / total('seconds'),
    cores: total('serviceSeconds') / total('seconds'),
    serviceUs: (1e6 * total('serviceSeconds')) / total('count'),
    toolUs: (1e6 * total('toolSeconds')) / total('count'),
  };
}

/** @param {Service[]} pair @param {Attach} attach @param {Load} load with an even number of rounds */
export async function compareServices([a, b], attach, load) {
  const both = async (/** @type {Load} */ each) => [await round(a, b, attach, each), await round(b, a, attach, each)];
  await both({ ...load, seconds: WARM_UP_SECONDS });
  /** @type {Tally[][][]} */
  const pairs = [];
  while (2 * pairs.length < load.rounds) pairs.push(await both(load));
  const side = (/** @type {Tally[][]} */ rounds, /** @type {number} */ index) => summarise(rounds.map((tallies) => tallies[index]));
  return {
    plain: side(pairs.flat(), 0),
    recorded: side(pairs.flat(), 1),
    change: showChange(pairs.map((rounds) => side(rounds, 1).rate / side(rounds, 0).rate)),
  };
}
