import assert from 'node:assert/strict';
import { join } from 'node:path';
import { CHROME_BIN, pageOptions, serve } from '../support/own_browser.mjs';
import { assertNear, binary, scratch, startFor, tracepipeJson } from '../support/tool.mjs';

const TOLERANCE = 0.05;
// A phase can gain or lose a sample at each end, and on a busy machine a sample is long.
const EDGES_MS = 25;

/** Starts a recording. `job.file` is its trace. */
export function startRecording(t, address, { args = [], program = binary, file = join(scratch(), 'page.nettrace'), ...options } = {}) {
  const env = { CHROME_BIN, ...options.env };
  const job = startFor(t, program, ['collect', ...pageOptions(address), '-o', file, ...args], { ...options, env });
  return Object.assign(job, { file });
}

/** Records until the page closes its window. */
export async function record(t, address, options) {
  const job = startRecording(t, address, options);
  assert.equal(await job.exited, 0, job.stderr);
  return job;
}

export async function serveFor(t, folder, files) {
  const server = await serve(folder, files);
  t.after(server.close);
  return server.url;
}

/** The JSON of `report top`, with every row. */
export function topOf(file, ...args) {
  const top = tracepipeJson(['report', file, 'top', '-n', '100000', ...args]);
  const totalMs = (name) => ((top.rows.find((row) => row.function === name)?.total ?? 0) * top.sampled_ns) / 1e6;
  return { ...top, totalMs, keys: top.notes.map((note) => note.key) };
}

/** Compares a function's time in a report with what the page's own clock gave it. */
export function assertTime(top, name, expectedMs) {
  assert.ok(expectedMs > 0, `the page gave no time for ${name}`);
  assertNear(top.totalMs(name), expectedMs, Math.max(TOLERANCE * expectedMs, EDGES_MS), `the milliseconds in ${name}`);
}
