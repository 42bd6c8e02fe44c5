// Runs suites. A suite is a folder with *.test.mjs files and a `needs` file that lists words of
// scripts/needs/. One whose needs are missing is skipped, or fails under CI=true.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './support/tool.mjs';

const SUITE_TIMEOUT_MS = 30 * 60 * 1000;
const folder = join(root, 'tests');
const known = readdirSync(folder).filter((name) => existsSync(join(folder, name, 'needs')));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known;

function missingNeeds(suite) {
  const words = readFileSync(join(folder, suite, 'needs'), 'utf8').split(/\s+/).filter(Boolean);
  const ensure = (word) => spawnSync(join(root, 'scripts/need'), ['ensure', word], { stdio: 'inherit' });
  return words.filter((word) => ensure(word).status !== 0);
}

// One file at a time: tests that sample CPU time are truest with the cores to themselves.
function passes(suite) {
  const files = readdirSync(join(folder, suite)).filter((name) => name.endsWith('.test.mjs'));
  const results = files.map((file) =>
    spawnSync(process.execPath, ['--test', '--test-reporter=spec', join(folder, suite, file)], {
      stdio: ['ignore', 'inherit', 'inherit'],
      timeout: SUITE_TIMEOUT_MS,
    }));
  return results.length > 0 && results.every((result) => result.status === 0);
}

function runSuite(suite) {
  console.log(`\n== ${suite}`);
  const missing = missingNeeds(suite);
  if (missing.length > 0) {
    const outcome = process.env.CI === 'true' ? 'failed' : 'skipped';
    return { suite, outcome, detail: `needs ${missing.join(', ')} (scripts/need install ${missing.join(' ')})` };
  }
  const start = Date.now();
  const outcome = passes(suite) ? 'passed' : 'failed';
  return { suite, outcome, detail: `${Math.round((Date.now() - start) / 1000)} s` };
}

const unknown = chosen.find((suite) => !known.includes(suite));
if (unknown) {
  console.error(`There is no suite "${unknown}". The suites are: ${known.join(' ')}`);
  process.exit(3);
}

const results = chosen.map(runSuite);
console.log();
for (const { suite, outcome, detail } of results) console.log(`${suite.padEnd(12)} ${outcome.padEnd(8)} ${detail}`);
const count = (outcome) => results.filter((result) => result.outcome === outcome).length;
console.log(`suites: ${count('passed')} passed, ${count('failed')} failed, ${count('skipped')} skipped`);
process.exitCode = count('failed') > 0 ? 1 : 0;
