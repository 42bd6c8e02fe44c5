// Names in the kernel, whose addresses only root may read.
import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { record, top } from '../sampler/profile.mjs';
import { project, scratch } from '../support/tool.mjs';

const work = join(project('tests/sampler/native'), 'work');

test("a second recording names the kernel from the first one's cache", () => {
  const env = { XDG_RUNTIME_DIR: scratch() };
  const cache = join(env.XDG_RUNTIME_DIR, 'tracepipe-kernel-symbols');
  const kernelNames = () => top(record(['--', work, 'system', '0.2'], { env })).rows
    .filter((row) => row.module === '[kernel]').map((row) => row.function);
  // Any device that comes or goes outdates the cache.
  const eventCount = () => readFileSync('/sys/kernel/uevent_seqnum', 'utf8');
  const countBefore = eventCount();
  const entry = kernelNames().find((name) => /^(do_syscall_64|el0_svc)$/.test(name));
  assert.ok(entry);
  const written = statSync(cache).ino;
  assert.ok(kernelNames().includes(entry));
  assert.ok(statSync(cache).ino === written || eventCount() !== countBefore, 'the cache was made anew');

  const damaged = entry.toUpperCase();
  writeFileSync(cache, readFileSync(cache, 'latin1').replace(`\0${entry}\0`, `\0${damaged}\0`), 'latin1');
  assert.deepEqual(kernelNames().filter((name) => name.toUpperCase() === damaged), [entry]);
});
