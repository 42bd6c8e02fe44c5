// What the tests and the benchmark of heap snapshots share.
import { join } from 'node:path';
import { project, runOk, start, stock } from '../support/tool.mjs';

export const workload = () => join(project('tests/heap/workload'), 'workload.dll');

/** Starts the workload, and waits until its heap is built. @param {string[]} args @param {Record<string, string>} env */
export async function startWorkload(args, env = {}) {
  const job = start('dotnet', [workload(), ...args], { env });
  await job.waitFor(/ready/);
  return job;
}

/** `dotnet-gcdump report`: the totals, and the count of each type. @param {string} file */
export function stockReport(file) {
  const { stdout } = runOk(stock('dotnet-gcdump'), ['report', file], { env: { LC_ALL: 'C' } });
  const number = (text = '') => Number(text.replaceAll(',', ''));
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const [, count, type] of stdout.matchAll(/^ *[\d,]+ +([\d,]+) {2}(.*?)(?: \(Bytes > \w+\))?(?: {2}\[.*\])?$/gm)) {
    counts.set(type, (counts.get(type) ?? 0) + number(count));
  }
  return {
    bytes: number(/([\d,]+) +GC Heap bytes/.exec(stdout)?.[1]),
    objects: number(/([\d,]+) +GC Heap objects/.exec(stdout)?.[1]),
    counts,
  };
}
