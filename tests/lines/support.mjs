// What the tests of lines, in our reports and in perf, share.
import assert from 'node:assert/strict';
import { chmodSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { assertNear, binary, letWork, project, root, runOk, scratch, startFor, sum } from '../support/tool.mjs';

const NOBODY = 65534;

export const EXAMPLE = join(root, 'examples/lines/Program.cs');
export const KINDS = ['plain', 'async', 'lambda', 'generic', 'inlined'];

/**
 * A share of 75% in 5,000 samples has a standard deviation of 0.6 points, so 3 points are five of
 * them. At this rate that takes 0.5 s of CPU time, and the five kinds take ENOUGH_SECONDS.
 */
export const RATE = ['--rate', '10000'];
export const ENOUGH_SECONDS = '2.6';

export const workload = () => join(project('tests/lines/workload'), 'workload.dll');

/**
 * A command whose plugins take turns at the same addresses. The runtime reuses none before its
 * reserve runs out, and lets that be set to nothing only under some limit of address space.
 */
export const reusingAddresses = () =>
  ['sh', '-c', 'ulimit -v 4000000000 && DOTNET_InitialExecMemoryPercent=0 exec dotnet "$0" reuse', workload()];

/** The number of the first line that ends with a comment, or that `fits` in another way. */
export function lineOf(comment, file = EXAMPLE, fits = (line) => line.endsWith(`// ${comment}`)) {
  const index = readFileSync(file, 'utf8').split('\n').findIndex(fits);
  assert.notEqual(index, -1, `${file} has no line "${comment}"`);
  return index + 1;
}

/** The self share of a line, over the rows of `report lines`. */
export const selfAt = (rows, line, file = 'Program.cs') =>
  rows.filter((row) => row.line === line && row.file.endsWith(file)).reduce((sum, row) => sum + row.self, 0);

/**
 * The kernel, native libraries and the runtime of the single-file app. What they take to start,
 * compile and unload differs between machines, so known costs are shares of the rest.
 */
export const isNative = (module) => /^(?!jitted-).*\.so\b|^\[(kernel|vdso)|^renamed$/.test(module);

/** Gives a line's share of the managed and the unknown code, over the rows of `report lines`. */
export function managedShares(rows) {
  const whole = sum(rows.filter((row) => !isNative(row.module)).map((row) => row.self));
  return (line) => selfAt(rows, line) / whole;
}

/** Runs a recording of the process `pid` until that has worked for so many seconds. */
export async function recordWork(t, pid, seconds, [tool, ...args], options, threads) {
  const job = startFor(t, tool, [...args, '-p', String(pid)], options);
  await job.waitFor(/Recording /);
  await letWork(pid, seconds, threads);
  job.kill('SIGINT');
  assert.equal(await job.exited, 0, job.stderr);
  return job;
}

/**
 * Asserts that each kind's two lines split its time 75 to 25, and that the kinds, which cost the
 * same, have most of the whole. `shareOf` gives a line's share of what is not native.
 */
export function assertKnownCosts(shareOf, kinds, tolerance = 0.03) {
  for (const kind of kinds) {
    const [heavy, light] = ['75%', '25%'].map((cost) => shareOf(lineOf(`${kind} ${cost}`)));
    assertNear(heavy / (heavy + light), 0.75, tolerance, `the heavy line's part of ${kind}`);
    assert.ok(heavy + light > 0.7 / kinds.length, `${kind} has only ${heavy + light}`);
  }
}

/** A folder with the self-contained example in app/ and its source in src/, which anyone may use. */
export function deploy() {
  const home = scratch();
  chmodSync(home, 0o777);
  cpSync(join(project('tests/lines/published'), 'folder'), join(home, 'app'), { recursive: true });
  cpSync(EXAMPLE, join(home, 'src/Program.cs'));
  cpSync(binary, join(home, 'tracepipe'));
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const options = { ...user, cwd: home, env: { HOME: home, XDG_CACHE_HOME: undefined } };
  return {
    home,
    options,
    app: join(home, 'app/lines'),
    sourceMap: ['--source-map', `/agent/src=${home}/src`],
    /** Runs the tool there, without privileges. */
    tool: (...args) => runOk(join(home, 'tracepipe'), args, options),
  };
}
