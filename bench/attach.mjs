// Attaches `counters collect` to programs that have only just started, and counts those that freeze.
// needs: build dotnet
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { binary, project, scratch, start, until } from '../tests/support/tool.mjs';
import { printTable } from './support/measure.mjs';

const ATTACHES = Number(process.env.ATTACHES ?? 1000);
const SIDE_BY_SIDE = 2;
const LATEST_ATTACH_MS = 150;
const PATIENCE_MS = 20_000;

const env = { TMPDIR: scratch() };
const programs = [
  { name: 'An ordinary program', args: [join(project('tests/record/workload'), 'Workload.dll'), 'echo'], says: 'ready' },
  { name: 'One that first uses the pool at the worst moment', args: [join(project('tests/counters/first_pool'), 'first_pool.dll')], says: 'survived' },
].map((program) => ({ ...program, started: 0, attached: 0, frozen: 0 }));

/** @param {number} round */
async function attachOnce(round) {
  const program = programs[round % programs.length];
  const app = start('dotnet', program.args, { env });
  await sleep((round * 7) % LATEST_ATTACH_MS);
  const tool = start(binary, ['counters', 'collect', '-o', '-', '-p', `${app.pid}`, '--duration', '100ms'], { env });
  program.started++;
  if (await tool.exited === 0) program.attached++;
  await until(() => app.stdout.includes(program.says), 'the program', PATIENCE_MS).catch(() => program.frozen++);
  app.kill();
}

let next = 0;
await Promise.all(Array.from({ length: SIDE_BY_SIDE }, async () => {
  while (next < ATTACHES) await attachOnce(next++);
}));
printTable([['Program', 'Started', 'Attached', 'Frozen'], ...programs.map((each) => [each.name, each.started, each.attached, each.frozen])]);
process.exitCode = programs.some((each) => each.frozen > 0) ? 1 : 0;
