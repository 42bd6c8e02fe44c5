import assert from 'node:assert/strict';
import { test } from 'node:test';
import { build, HOSTS, judge, record } from './check.mjs';

const RUNS = [[1, 10, ['tiered', 'optimised', 'ReadyToRun']], [2, 8, ['tiered']]];

for (const [seed, version, modes] of RUNS) {
  let built;
  for (const mode of modes) {
    test(`seed ${seed}, .NET ${version}, ${mode}: every stack is a path of the call graph, by the right lines`, () => {
      built ??= build(seed, HOSTS[version]);
      const result = judge(built.program, record(built, mode, 1.5));
      assert.ok(result.samples > 1500 && result.generated > 0.5, `${result.generated} of ${result.samples} samples`);
      assert.ok(result.whole >= 0.995, `${result.whole} have every caller:\n${result.faults.callers}`);
      assert.ok(result.wrongLine < 0.005, `${result.wrongLine} have a wrong line:\n${result.faults.lines}`);
      assert.ok(result.range < 0.05, `${result.range} have a range of lines`);
      assert.ok(result.bareRuntime < 0.02, `${result.bareRuntime} are in the runtime with no word of why`);
    });
  }
}
