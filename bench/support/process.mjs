// What a running process may use, and has used so far.
import { readFileSync } from 'node:fs';

/** Goes before a command. */
export const ONE_CORE = ['taskset', '--cpu-list', '0'];

const TICKS_PER_SECOND = 100;
const USER_TIME_FIELD = 11; // of those that follow the name

/** User and kernel time, of threads that have ended too. @param {number} pid */
export function cpuSeconds(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const [user, kernel] = stat.slice(stat.lastIndexOf(') ') + 2).split(' ').slice(USER_TIME_FIELD).map(Number);
  return (user + kernel) / TICKS_PER_SECOND;
}

/** @param {number} pid @param {'VmRSS' | 'VmHWM' | 'RssAnon'} kind */
export const residentMiB = (pid, kind) => Number(new RegExp(`${kind}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
