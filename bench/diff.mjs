// How often `diff --fail-above 5%` fails on runs of a fixed time: of one program, and after a regression.
// needs: build dotnet perf-events
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { project, root, runOk, scratch, start, tracepipe, tryTracepipe } from '../tests/support/tool.mjs';
import { printTable } from './support/measure.mjs';

const [RUNS, SLOWER_RUNS, SECONDS] = [12, 3, '3'];
const EXIT_REGRESSION = 6;
const [cpu] = /(?<=Cpus_allowed_list:\s+)\d+/.exec(readFileSync('/proc/self/status', 'utf8')) ?? [];

/** The shop, with twice the work in Cart.Total. */
function buildSlowerShop() {
  const [source, out] = [scratch(), join(scratch(), 'shop')];
  cpSync(join(root, 'examples/shop'), source, { recursive: true });
  cpSync(join(root, 'examples/Directory.Build.props'), join(source, 'Directory.Build.props'));
  const file = join(source, 'Checkout.cs');
  writeFileSync(file, readFileSync(file, 'utf8').replace('percent < 400', 'percent < 800'));
  runOk(join(root, 'scripts/build-project'), [source, out]);
  return out;
}

/** @typedef {(run: number) => number} Rivals how many busy loops share the core in a run */

/** @param {string} shop @param {number} runs @param {Rivals} [rivals] */
function record(shop, runs, rivals) {
  const pinned = rivals ? ['taskset', '-c', `${cpu}`] : [];
  return Array.from({ length: runs }, (_, run) => {
    const loops = Array.from({ length: rivals?.(run) ?? 0 }, () => start(pinned[0], [...pinned.slice(1), 'sh', '-c', 'while :; do :; done']));
    const trace = join(scratch(), 'shop.nettrace');
    tracepipe(['collect', '-o', trace, '--', ...pinned, 'dotnet', join(shop, 'shop.dll'), SECONDS]);
    loops.forEach((loop) => loop.kill());
    return trace;
  });
}

/** @param {string[]} befores @param {string[]} afters */
function failures(befores, afters) {
  const pairs = befores.flatMap((before) => afters.filter((after) => after !== before).map((after) => [before, after]));
  const failed = pairs.filter((pair) => tryTracepipe(['diff', ...pair, '--fail-above', '5%']).status === EXIT_REGRESSION);
  return `${failed.length} of ${pairs.length}`;
}

const [shop, slowerShop] = [project('examples/shop'), buildSlowerShop()];

/** @param {string} name @param {Rivals} [rivals] */
function compare(name, rivals) {
  const same = record(shop, RUNS, rivals);
  return [name, failures(same, same), failures(same, record(slowerShop, SLOWER_RUNS, rivals))];
}

printTable([
  ['Machine', 'False alarms', 'Regressions found'],
  compare('idle'),
  compare('one core, shared with 0, 1 or 2 busy loops', (run) => run % 3),
]);
