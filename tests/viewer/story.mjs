// A recording of tests/viewer/workload, for the suites of the page, the exports and diff.
import { join } from 'node:path';
import { project, runOk, scratch } from '../support/tool.mjs';

/** What the workload uses as a method's name and as an exception's message. */
export const MARKUP = `</script><script>document['title']='run'</script><img src=x onerror=alert(1)>; "x"`;

// GC, loader, JIT, contention, exceptions and IL maps, at the verbose level.
const PROVIDERS = 'Microsoft-DotNETCore-SampleProfiler:0:4,Microsoft-Windows-DotNETRuntime:0x2C019:5';

export const workload = () => join(project('tests/viewer/workload'), 'workload.dll');

/** Has the runtime itself record the story, and returns the trace's path. */
export function recordStory(story = 'story') {
  const path = join(scratch(), 'story.nettrace');
  runOk('dotnet', [workload(), story], {
    env: { DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: path, DOTNET_EventPipeConfig: PROVIDERS },
  });
  return path;
}
