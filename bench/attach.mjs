// Attaches `counters collect` to programs that have only just started, and counts those that freeze.
// needs: build dotnet
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, project, scratch, start } from '../tests/support/tool.mjs';
import { printTable } from './support/measure.mjs';

const ATTACHES = Number(process.env.ATTACHES ?? 1000);
const SIDE_BY_SIDE = 2;
const LATEST_ATTACH_MS = 60;
const PATIENCE_MS = 30_000;

const workload = join(project('tests/record/workload'), 'Workload.dll');
const env = { TMPDIR: scratch() };
const outcomes = { attached: 0, frozen: 0 };

/** @param {number} round */
async function attachOnce(round) {
  const app = start('dotnet', [workload, 'tick', `${2 * PATIENCE_MS}`], { env });
  const printed = once(app.child.stdout, 'data').then(() => true);
  await sleep(round % LATEST_ATTACH_MS);
  const tool = start(binary, ['counters', 'collect', '-o', '-', '-p', `${app.pid}`, '--duration', '1ms'], { env });
  const status = await tool.exited;
  const hasRun = await Promise.race([printed, sleep(PATIENCE_MS, false, { ref: false })]);
  if (status === 0) outcomes.attached++;
  else console.error(tool.stderr);
  if (!hasRun) outcomes.frozen++;
  app.kill();
}

let next = 0;
await Promise.all(Array.from({ length: SIDE_BY_SIDE }, async () => {
  while (next < ATTACHES) await attachOnce(next++);
}));
printTable([['Programs', 'Attached', 'Frozen'], [`${ATTACHES}`, `${outcomes.attached}`, `${outcomes.frozen}`]]);
process.exitCode = outcomes.frozen > 0 ? 1 : 0;
