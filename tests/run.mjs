// Runs suites, a few side by side. A suite is a folder with *.test.mjs files and a `needs` file that
// lists words of scripts/needs/. One whose needs are missing is skipped, or fails under CI=true.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { root, start } from './support/tool.mjs';

const FILE_TIMEOUT_MS = 30 * 60 * 1000;
// Tests spend much of their time waiting for a recording to end, so one more than the cores pays.
const SIDE_BY_SIDE = Math.min(availableParallelism() + 1, 4);

// These take longest, so they start first, and the run does not end with one of them alone.
const LONG_SUITES = ['wasm', 'package', 'lines', 'viewer', 'blazor', 'unit', 'page', 'requests', 'record', 'watch'];

// A failure here may be a race or a memory fault, so it stands.
const SUITES_WITH_ONE_TRY = ['unit', 'arm64', 'fuzz', 'library'];

const folder = join(root, 'tests');
const known = readdirSync(folder).filter((name) => existsSync(join(folder, name, 'needs')));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known;
const needsOf = (suite) => readFileSync(join(folder, suite, 'needs'), 'utf8').split(/\s+/).filter(Boolean);

function findMissingNeeds() {
  const ensure = (word) => spawnSync(join(root, 'scripts/need'), ['ensure', word], { stdio: 'inherit' });
  return new Set([...new Set(chosen.flatMap(needsOf))].filter((word) => ensure(word).status !== 0));
}

async function runFile(suite, file) {
  const job = start(process.execPath, ['--test', '--test-reporter=spec', join(folder, suite, file)], { timeout: FILE_TIMEOUT_MS });
  job.child.stdin.end();
  const code = await job.exited;
  console.log(`\n== ${suite}/${file}\n${job.stdout}${job.stderr}`.trimEnd());
  // What a test cannot do without belongs in `needs`, where its absence is reported.
  return code === 0 && /^ℹ skipped 0$/m.test(job.stdout);
}

async function runSuite(suite, missingNeeds) {
  const missing = needsOf(suite).filter((word) => missingNeeds.has(word)).join(' ');
  if (missing) {
    return { outcome: process.env.CI === 'true' ? 'failed' : 'skipped', detail: `run: scripts/need install ${missing}` };
  }
  const began = Date.now();
  const files = readdirSync(join(folder, suite)).filter((name) => name.endsWith('.test.mjs'));
  const failures = [];
  for (const file of files) if (!(await runFile(suite, file))) failures.push(file);
  const outcome = files.length > 0 && failures.length === 0 ? 'passed' : 'failed';
  return { outcome, failures, detail: `${Math.round((Date.now() - began) / 1000)} s` };
}

/** Many tests hold a real recording to statistical bounds, which the load of other suites can break. */
async function retryAlone(suite, result) {
  if (!result.failures?.length || SUITES_WITH_ONE_TRY.includes(suite)) return result;
  for (const file of result.failures) if (!(await runFile(suite, file))) return result;
  return { outcome: 'passed', detail: `${result.detail}; only when run again, alone: ${result.failures.join(' ')}` };
}

async function runAll() {
  const missingNeeds = findMissingNeeds();
  const results = new Map();
  const waiting = [...new Set([...LONG_SUITES.filter((suite) => chosen.includes(suite)), ...chosen])];
  const work = async () => {
    for (let suite; (suite = waiting.shift()); ) results.set(suite, await runSuite(suite, missingNeeds));
  };
  await Promise.all(Array.from({ length: SIDE_BY_SIDE }, work));
  for (const [suite, result] of results) results.set(suite, await retryAlone(suite, result));
  return chosen.map((suite) => ({ suite, ...results.get(suite) }));
}

const unknown = chosen.find((suite) => !known.includes(suite));
if (unknown) {
  console.error(`There is no suite "${unknown}". The suites are: ${known.join(' ')}`);
  process.exit(3);
}

const results = await runAll();
console.log();
for (const { suite, outcome, detail } of results) console.log(`${suite.padEnd(12)} ${outcome.padEnd(8)} ${detail}`);
const count = (outcome) => results.filter((result) => result.outcome === outcome).length;
console.log(`suites: ${count('passed')} passed, ${count('failed')} failed, ${count('skipped')} skipped`);
process.exitCode = count('failed') > 0 ? 1 : 0;
