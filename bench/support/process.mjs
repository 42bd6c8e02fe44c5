// What a running process has used so far.
import { readdirSync, readFileSync } from 'node:fs';

/** Of the threads that it has now, from the scheduler, which counts in nanoseconds. @param {number} pid */
export const cpuSeconds = (pid) =>
  readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8')), 0) / 1e9;

/** @param {number} pid @param {'VmRSS' | 'VmHWM' | 'RssAnon'} kind */
export const residentMiB = (pid, kind) => Number(new RegExp(`${kind}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
