// What the tests of `watch`, `push` and `scrub` share.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { jsonLines } from '../support/judge.mjs';
import { binary, project, root, scratch, startFor, tracepipe, tracepipeJson, until } from '../support/tool.mjs';

export const HOT = 'Ticker.Program.Hot';
export const NUMBERED = ['--profile', 'default', '--providers', 'Ticker:*:5'];
export const ticker = join(project('tests/watch/workload'), 'ticker.dll');

/** The number of the line of a source file that has this text. */
export const lineOf = (file, text) => readFileSync(join(root, file), 'utf8').split('\n').findIndex((line) => line.includes(text)) + 1;

/** Starts the workload. Its `ask` sends a command, waits, and returns how many events it has numbered. */
export async function startTicker(t, args = [], options = {}) {
  const job = startFor(t, 'dotnet', [ticker, ...args], { ...options, env: { TMPDIR: scratch(), ...options.env } });
  await job.waitFor(/ready/);
  const tell = (command) => job.child.stdin.write(`${command}\n`);
  const ask = async (command) => {
    job.stdout = '';
    tell(command);
    return Number((await job.waitFor(new RegExp(`done ${command.split(' ')[0]} (\\d+)\\n`)))[1]);
  };
  return Object.assign(job, { tell, ask });
}

export async function startStore(t) {
  const job = startFor(t, 'dotnet', [join(project('examples/store'), 'store.dll'), '--urls', 'http://127.0.0.1:0'], { env: { TMPDIR: scratch() }, cwd: scratch() });
  const [, url] = await job.waitFor(/listens on (\S+)/);
  return Object.assign(job, { url: url.replace(/\/$/, '') });
}

const list = (folder) => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
const numberOf = (path) => Number(/-(\d+)-[0-9a-f]{6}(\.nettrace.*)?$/.exec(path)?.[1]);
const inOrder = (paths) => paths.filter((path) => numberOf(path)).sort((a, b) => numberOf(a) - numberOf(b));

export const chunksIn = (folder) => inOrder(list(folder).filter((path) => /\.nettrace(\.zst)?$/.test(path)));
export const incidentsOf = (dir) => inOrder(list(join(dir, 'incidents')));
export const bytesIn = (folder) => list(folder).reduce((bytes, path) => bytes + (statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0);

/** Starts `watch` with short chunks, and waits for `pattern`. `prefix` is a command to run it under. */
export async function startWatch(t, args, { dir = scratch(), pattern = /Watching/, prefix = [], env = {} } = {}) {
  const [command, ...rest] = [...prefix, binary, 'watch', '--dir', dir, '--chunk', '300ms', ...args.map(String)];
  const job = startFor(t, command, rest, { env });
  await job.waitFor(pattern);
  const folder = join(dir, 'chunks');
  const newest = () => numberOf(chunksIn(folder).at(-1) ?? '') || 0;
  return Object.assign(job, {
    dir,
    folder,
    chunks: () => chunksIn(folder),
    /** Waits until so many more chunks are finished. */
    async moreChunks(count) {
      for (let i = 0; i < count; i++) {
        const last = newest();
        await until(() => newest() > last, `a chunk from watch:\n${job.stderr}`);
      }
    },
    async stop() {
      job.kill('SIGTERM');
      assert.equal(await job.exited, 0, job.stderr);
    },
    /** Waits until it has reported on this many incidents in all, and returns the last. */
    async incident(count = 1) {
      const written = () => [...job.stderr.matchAll(/Wrote (\S+)\/summary\.txt/g)];
      await until(() => written().length >= count, `incident ${count}:\n${job.stderr}`);
      const path = written()[count - 1][1];
      return { path, summary: readFileSync(join(path, 'summary.txt'), 'utf8') };
    },
  });
}

export const numbersIn = (path) =>
  jsonLines(tracepipe(['events', path, '--json', '--event', 'Numbered']).stdout).map((event) => Number(event.fields.number));

/** Each of the numbers from `first` to `last` must be there exactly once. */
export function assertEachOnce(numbers, first = Math.min(...numbers), last = Math.max(...numbers)) {
  assert.ok(last > first, 'there are too few numbered events');
  assert.deepEqual(numbers.toSorted((a, b) => a - b), Array.from({ length: last - first + 1 }, (_, i) => first + i));
}

/** The text of a page's data, which it holds compressed. */
export const dataOf = (html) => gunzipSync(Buffer.from(/H4sI[\w+/=]+/.exec(html)[0], 'base64')).toString();
export const pageDataOf = (incident) => dataOf(readFileSync(join(incident, 'page.html'), 'utf8'));

export const info = (path) => tracepipeJson(['info', path]);

/** The values that `watch` serves about itself, by their names without the prefix. */
export async function metricsOf(watch) {
  const [, url] = await watch.waitFor(/own metrics on (\S+)/);
  const text = await (await fetch(url)).text();
  return { text, ...Object.fromEntries([...text.matchAll(/^tracepipe_watch_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)])) };
}
