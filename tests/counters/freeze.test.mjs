// Turning on the meters must not deadlock a process that is just making its first use of ArrayPool.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { binary, project, scratch, startFor } from '../support/tool.mjs';

const program = join(project('tests/counters/first_pool'), 'first_pool.dll');

for (const verb of [['counters', 'collect', '-o', '-'], ['collect', '--counters', 'System.Runtime', '-o', join(scratch(), 'out.nettrace')]]) {
  test(`${verb[0]} does not freeze it`, async (t) => {
    const app = startFor(t, 'dotnet', [program], { env: { TMPDIR: scratch() } });
    await app.waitFor(/ready/);
    const job = startFor(t, binary, [...verb, '-p', `${app.pid}`, '--duration', '100ms']);
    assert.equal(await job.exited, 0, job.stderr);
    await app.waitFor(/survived/);
  });
}
