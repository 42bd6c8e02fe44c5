// Runs the scenes of tests/reading/workload.
import { join } from 'node:path';
import { cache, project, runOk, scratch, startFor } from '../support/tool.mjs';

export const built = project('tests/reading/workload');
export const workload = join(built, 'workload.dll');
export const HOSTS = { 8: join(cache, 'dotnet8/lib/dotnet/dotnet'), 10: 'dotnet' };

/** Has the runtime itself record a scene, as it does for the stock tools, and returns the trace's path. */
export function recordScene(scene, providers, env = {}) {
  const path = join(scratch(), `${scene}.nettrace`);
  runOk('dotnet', [workload, scene], { env: { DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: path, DOTNET_EventPipeConfig: providers, ...env } });
  return path;
}

/** Starts a scene for the length of a test, and returns the options that name it. */
export async function startScene(t, scene, { runtime = 10, env = {} } = {}) {
  const job = startFor(t, HOSTS[runtime], [workload, scene], { env });
  await job.waitFor(/ready/);
  return ['-p', `${job.pid}`];
}
