import assert from 'node:assert/strict';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { root, runOk, scratch, tracepipe } from '../support/tool.mjs';
import { count, events, newTrace, top } from './support.mjs';

function compilerCommand() {
  const [, version, folder] = /(\S+) \[(.*)\]\n$/.exec(runOk('dotnet', ['--list-sdks']).stdout);
  const [, runtime, runtimes] = [...runOk('dotnet', ['--list-runtimes']).stdout.matchAll(/NETCore\.App (\S+) \[(.*)\]/g)].at(-1);
  return ['dotnet', join(folder, version, 'Roslyn/bincore/csc.dll'), '-target:library', `-out:${join(scratch(), 'out.dll')}`,
    `-r:${join(runtimes, runtime, 'System.Private.CoreLib.dll')}`, join(root, 'tests/record/precompiled.cs')];
}

test('precompiled methods get from their files the names that the runtime gives them', () => {
  const trace = newTrace();
  const theirs = join(dirname(trace), 'runtime.nettrace');
  const env = {
    DOTNET_EnableEventPipe: '1',
    DOTNET_EventPipeOutputPath: theirs,
    DOTNET_EventPipeConfig: 'Microsoft-Windows-DotNETRuntime:0x2000000000:4',
    DOTNET_EventPipeEnableStackwalk: '0',
    DOTNET_EventPipeRundown: '0',
  };
  tracepipe(['collect', '--rate', '5000', '-o', trace, '--', ...compilerCommand()], { env });
  assert.equal(count(trace, 'Method/R2RGetEntryPoint'), 0);
  assert.ok(top(trace).named_share >= 0.99, `${top(trace).named_share} are named`);

  const spell = (fields) => `${fields.MethodNamespace} ${fields.MethodName} ${fields.MethodSignature}`;
  const expected = new Map(events(theirs, '--event', 'Method/R2RGetEntryPoint').map(({ fields }) => [BigInt(fields.EntryPoint), spell(fields)]));
  const pairs = events(trace, '--event', 'Method/DCStopVerbose')
    .map(({ fields }) => [spell(fields), expected.get(BigInt(fields.MethodStartAddress))])
    .filter(([, name]) => name);
  assert.ok(pairs.length > 500 && pairs.some(([name]) => name.includes('System.__Canon')), `${pairs.length} methods`);
  assert.deepEqual(pairs.filter(([ours, name]) => ours !== name).slice(0, 10), []);
});
