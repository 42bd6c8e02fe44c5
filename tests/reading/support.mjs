// Runs the scenes of tests/reading/workload.
import { join } from 'node:path';
import { cache, project, startFor } from '../support/tool.mjs';

export const built = project('tests/reading/workload');
export const workload = join(built, 'workload.dll');
export const HOSTS = { 8: join(cache, 'dotnet8/lib/dotnet/dotnet'), 10: 'dotnet' };

/** Starts a scene for the length of a test, and returns the options that name it. */
export async function startScene(t, scene, { runtime = 10, env = {} } = {}) {
  const job = startFor(t, HOSTS[runtime], [workload, scene], { env });
  await job.waitFor(/ready/);
  return ['-p', `${job.pid}`];
}
