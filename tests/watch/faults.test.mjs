// Kills, limits, a full disk and a date that steps.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readdirSync, rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { run, runOk, scratch, startFor, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import { assertEachOnce, bytesIn, chunksIn, info, metricsOf, NUMBERED, numbersIn, startTicker, startWatch } from './support.mjs';

const METRICS = ['--metrics-listen', '127.0.0.1:0'];
const partialsIn = (folder) => readdirSync(folder).filter((name) => name.endsWith('.partial')).map((name) => join(folder, name));

test('after a kill at any moment, what was written opens, and a restart carries on', async (t) => {
  const app = await startTicker(t, ['number:1', 'work:5']);
  const dir = scratch();
  const folder = join(dir, 'chunks');
  const whole = new Set();
  for (let round = 0, seed = 17; round < 4; round++) {
    const watch = await startWatch(t, ['-p', app.pid, ...NUMBERED], { dir });
    seed = (seed * 48271) % 2147483647;
    if (round % 2) await until(() => watch.chunks().some((chunk) => !whole.has(chunk) && info(chunk).complete), 'a new chunk');
    await sleep(seed % 400);
    watch.kill();
    await watch.exited;
    for (const chunk of whole) assert.ok(info(chunk).complete, chunk);
    for (const chunk of watch.chunks()) if (info(chunk).complete) whole.add(chunk);
    for (const partial of partialsIn(folder)) if (statSync(partial).size > 0) assert.ok(info(partial).events >= 0);
  }
  const partialNumbers = partialsIn(folder).filter((path) => statSync(path).size > 0).flatMap(numbersIn);
  assert.ok(partialNumbers.length > 0, 'the last moments were on the disk');
  assert.equal(tracepipeJson(['report', folder, 'top']).complete, false);

  const watch = await startWatch(t, ['-p', app.pid, ...NUMBERED], { dir });
  await watch.stop();
  assert.deepEqual(readdirSync(folder).filter((name) => !name.endsWith('.nettrace.zst')), []);
  const numbers = watch.chunks().flatMap(numbersIn);
  const distinct = new Set(numbers);
  assert.equal(distinct.size, numbers.length);
  assert.ok(partialNumbers.every((number) => distinct.has(number)));
  assert.ok((await app.ask('stop')) > 0, 'the target still runs');
});

test('a second watch on the folder is refused, and the limits spare files that it did not write', async (t) => {
  const app = await startTicker(t, ['noise:5']);
  const dir = scratch();
  const watch = await startWatch(t, ['-p', app.pid, ...NUMBERED, '--keep-size', '100KB'], { dir });
  const second = tryTracepipe(['watch', '-p', `${app.pid}`, '--dir', dir]);
  assert.equal(second.status, 2);
  assert.match(second.stderr, /another `tracepipe watch` is recording to this folder/);

  await watch.moreChunks(1);
  const [first] = watch.chunks();
  const strangers = ['notes.txt', 'mine.nettrace.zst', basename(first).replace('ticker', 'ticket')].map((name) => join(watch.folder, name));
  for (const path of strangers) writeFileSync(path, 'keep me');
  await until(() => !existsSync(first), 'the first chunk to be deleted');
  await watch.moreChunks(2);
  await watch.stop();
  assert.ok(bytesIn(watch.folder) <= 100_000 + 7 * strangers.length, `${bytesIn(watch.folder)}`);

  const kept = watch.chunks().filter((chunk) => !strangers.includes(chunk));
  const elsewhere = await startWatch(t, ['-p', app.pid]);
  await elsewhere.stop();
  strangers.push(join(watch.folder, basename(elsewhere.chunks()[0])));
  copyFileSync(elsewhere.chunks()[0], strangers.at(-1));
  const again = await startWatch(t, ['-p', app.pid, '--keep', '1s'], { dir });
  await until(() => !kept.some(existsSync), "the earlier run's chunks to grow old");
  await again.stop();
  assert.ok(strangers.every(existsSync));
});

test('on a full disk it drops the oldest, counts what it cannot write, and goes on', async (t) => {
  const mounted = scratch();
  const holder = startFor(t, 'unshare', ['--mount', 'sh', '-c', `mount -t tmpfs -o size=2m none ${mounted} && echo mounted && exec sleep 300`]);
  await holder.waitFor(/mounted/);
  const dir = `/proc/${holder.pid}/root${mounted}`;
  const app = await startTicker(t, ['number:1']);
  const watch = await startWatch(t, ['-p', app.pid, ...NUMBERED, ...METRICS], { dir });
  await watch.moreChunks(3);
  const [first] = watch.chunks();

  const filler = join(dir, 'filler');
  const fill = () => run('sh', ['-c', 'cat /dev/zero >>"$0"', filler]);
  fill();
  await until(() => !existsSync(first), 'the oldest chunk to go');
  await until(async () => fill() && (await metricsOf(watch))['lost_events_total{cause="disk"}'] > 0, 'a write to fail');
  assert.match(watch.stderr, /the disk is full, so the oldest chunks are deleted early/);
  assert.match(watch.stderr, /No space left on device/);

  rmSync(filler);
  assert.ok(statfsSync(dir).bavail > 0);
  await watch.moreChunks(8);
  const last = await app.ask('stop');
  await watch.stop();
  const chunks = watch.chunks();
  assert.ok(chunks.some((chunk) => tryTracepipe(['info', chunk, '--json']).stdout.match(/"lost":[1-9]/)), 'a chunk shows the loss');
  const numbers = chunks.slice(-4).flatMap(numbersIn);
  assertEachOnce(numbers, Math.min(...numbers), last);
});

test('a date that steps loses, doubles and deletes nothing', async (t) => {
  const app = await startTicker(t);
  const setting = join(scratch(), 'offset');
  writeFileSync(setting, '+0');
  const library = runOk('faketime', ['-m', '-f', '+0', 'sh', '-c', 'echo "$LD_PRELOAD"']).stdout.trim();
  const env = { LD_PRELOAD: library, FAKETIME_TIMESTAMP_FILE: setting, FAKETIME_NO_CACHE: '1', FAKETIME_DONT_FAKE_MONOTONIC: '1', NO_FAKE_STAT: '1' };
  const watch = await startWatch(t, ['-p', app.pid, ...NUMBERED, '--keep', '10m'], { env });
  await watch.moreChunks(1);
  await app.ask('number 1');
  const hoursOff = (chunk) => Math.round((Date.parse(info(chunk).start) - Date.now()) / 3_600_000);
  for (const hours of [2, -3]) {
    runOk('sh', ['-c', 'printf %s "$1" >"$0.new" && mv "$0.new" "$0"', setting, `${hours > 0 ? '+' : ''}${hours}h`]);
    await until(() => hoursOff(watch.chunks().at(-1)) === hours, `a chunk that is dated ${hours} hours off`);
  }
  const last = await app.ask('stop');
  await watch.stop();
  assertEachOnce(chunksIn(watch.folder).flatMap(numbersIn), 1, last);
});

test('Ctrl+Z lets go of the target, and the recording resumes afterwards', async (t) => {
  const app = await startTicker(t);
  // As a shell's job, since the kernel does not suspend a process group that has no shell.
  const prefix = ['bash', '-c', 'set -m; "$@" & echo "job $!" >&2; wait -f $!', 'bash'];
  const watch = await startWatch(t, ['-p', app.pid, '--when', 'exit'], { prefix });
  const pid = Number((await watch.waitFor(/job (\d+)/))[1]);
  t.after(() => watch.child.exitCode === null && process.kill(pid, 'SIGKILL'));
  await watch.moreChunks(1);
  process.kill(pid, 'SIGTSTP');
  await until(() => /^State:\s+T/m.test(runOk('cat', [`/proc/${pid}/status`]).stdout), 'watch to stop');
  process.kill(pid, 'SIGCONT');
  await watch.waitFor(/Watching[^]*Watching/);
  process.kill(pid, 'SIGTERM');
  assert.equal(await watch.exited, 0, watch.stderr);
  assert.doesNotMatch(watch.stderr, /Incident/);
});
