// Running the tool and its peers, for tests and benchmarks.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const root = join(dirname(fileURLToPath(import.meta.url)), '../..');
export const cache = process.env.TRACEPIPE_CACHE ?? join(homedir(), '.cache/tracepipe');
export const binary = process.env.TRACEPIPE_BINARY ?? join(root, 'build/release/tracepipe');

const TIMEOUT_MS = 300_000;

/** @type {(() => void)[]} */
const cleanups = [];
process.on('exit', () => cleanups.reverse().forEach((cleanup) => cleanup()));

/** @typedef {{env?: Record<string, string | undefined>, cwd?: string, input?: string | Uint8Array,
 *             timeout?: number, uid?: number, gid?: number, detached?: boolean, stdio?: 'pipe'[]}} RunOptions */

/** A file of the corpus. @param {string} name */
export const corpus = (name) => join(process.env.TRACEPIPE_CORPUS ?? '', name);

/** A stock tool, such as "dotnet-trace". @param {string} name */
export const stock = (name) => join(cache, 'dotnet-tools', name);

/** A new folder, removed at exit. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'tp-'));
  chmodSync(folder, 0o755);
  cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * Runs a command to its end. `env` adds to the environment.
 * @param {string} command @param {string[]} args @param {RunOptions} options
 */
export function run(command, args = [], options = {}) {
  const result = spawnSync(command, args, {
    timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 1 << 30, ...options,
    env: { ...process.env, ...options.env }, encoding: 'utf8',
  });
  // A command may stop reading before its input ends.
  if (result.error && !result.error.message.includes('EPIPE')) {
    throw new Error(`${command} ${args.join(' ')}: ${result.error.message}\n${result.stderr}`);
  }
  return result;
}

/**
 * The same, and it must succeed.
 * @param {string} command @param {string[]} args @param {RunOptions} options
 */
export function runOk(command, args = [], options = {}) {
  const result = run(command, args, options);
  const ending = result.signal ?? `exit code ${result.status}`;
  assert.equal(result.status, 0, `${command} ${args.join(' ')}: ${ending}\n${result.stdout.slice(-4000)}${result.stderr}`);
  return result;
}

/** Runs the tool, whatever its exit code. @param {string[]} args @param {RunOptions} [options] */
export const tryTracepipe = (args, options) => run(binary, args, options);

/** Runs the tool, which must succeed. @param {string[]} args @param {RunOptions} [options] */
export const tracepipe = (args, options) => runOk(binary, args, options);

/** The parsed output of a verb, with --json added. @param {string[]} args @param {RunOptions} [options] */
export const tracepipeJson = (args, options) => JSON.parse(tracepipe([...args, '--json'], options).stdout);

/**
 * Polls until `probe` returns something truthy, and returns that.
 * @template T @param {() => T | Promise<T>} probe @param {string} what
 */
export async function until(probe, what, timeoutMs = 120_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(50)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`timed out waiting for ${what}`);
}

/**
 * Waits until a process has run for so many more seconds, however busy the machine is. Only its main
 * thread counts, unless `anyThread` is set.
 * @param {number} pid @param {number} seconds
 */
export async function letWork(pid, seconds, { anyThread = false } = {}) {
  const stat = anyThread ? `/proc/${pid}/stat` : `/proc/${pid}/task/${pid}/stat`;
  const [TICKS_A_SECOND, USER_TICKS_AFTER_NAME] = [100, 11];
  const ticks = () => Number(readFileSync(stat, 'utf8').split(') ').at(-1)?.split(' ')[USER_TICKS_AFTER_NAME]);
  const goal = ticks() + seconds * TICKS_A_SECOND;
  await until(() => ticks() >= goal, `${seconds} s of work in process ${pid}`);
}

/**
 * Starts a command in the background. In a test, use `startFor`, which also stops it.
 * @param {string} command @param {string[]} args @param {RunOptions} options
 */
export function start(command, args = [], options = {}) {
  const child = spawn(command, args, {
    timeout: TIMEOUT_MS, killSignal: 'SIGKILL', ...options, env: { ...process.env, ...options.env },
  });
  const job = {
    child,
    pid: child.pid ?? 0,
    stdout: '',
    stderr: '',
    /** The exit code, or the name of the signal. @type {Promise<number | string | null>} */
    exited: new Promise((resolve) => child.on('close', (status, signal) => resolve(status ?? signal))),
    /** @param {NodeJS.Signals} signal */
    kill: (signal = 'SIGKILL') => child.kill(signal),
    /** Waits for a match in either output, and returns it. @param {RegExp} pattern */
    async waitFor(pattern) {
      let closed = false;
      job.exited.then(() => (closed = true));
      const find = () => pattern.exec(job.stdout) ?? pattern.exec(job.stderr);
      await until(() => find() ?? closed, `${pattern} from ${command}`);
      return find() ?? assert.fail(`${command} ended without ${pattern}:\n${job.stdout}${job.stderr}`);
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (job.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (job.stderr += text));
  cleanups.push(() => job.kill());
  return job;
}

/**
 * Starts a command in the background, until the end of a test.
 * @param {import('node:test').TestContext} t @param {string} command @param {string[]} args @param {RunOptions} options
 */
export function startFor(t, command, args = [], options = {}) {
  const job = start(command, args, options);
  t.after(() => job.kill());
  return job;
}

/**
 * Builds a folder with a C# project or a `build` script, such as "examples/shop", into the same
 * path under build/, and returns that.
 * @param {string} folder
 */
export function project(folder) {
  const out = join(root, 'build', folder);
  runOk(join(root, 'scripts/build-project'), [join(root, folder), out], { timeout: 6 * TIMEOUT_MS });
  return out;
}

/** Builds targets of a CMake preset, and returns its folder. @param {string} name @param {string[]} targets */
export function preset(name, ...targets) {
  runOk(join(root, 'scripts/build-preset'), [name, ...targets], { timeout: 6 * TIMEOUT_MS });
  return join(root, 'build', name);
}

/** @param {number} actual @param {number} expected @param {number} tolerance @param {string} what */
export function assertNear(actual, expected, tolerance, what = 'value') {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${what} is ${actual}, not ${expected} ± ${tolerance}`);
}

/** 64-bit fields of events come as strings. @param {(number | string)[]} values */
export const sum = (values) => values.map(Number).reduce((a, b) => a + b, 0);
