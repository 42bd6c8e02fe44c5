import assert from 'node:assert/strict';
import { test } from 'node:test';
import { agreement, recordCompiler, recordService, WITH_RUNTIME_WALKS } from './real.mjs';
import { isBareRuntime, isIncomplete, shareOf, stacksOf } from './stacks.mjs';

const PROGRAMS = { 'the C# compiler': recordCompiler, 'a service with EF Core and SQLite': (options) => recordService(options, 10) };

// The bounds leave room for chance in a short run, and for the runtime's own walks, which are deep.
for (const [name, record] of Object.entries(PROGRAMS)) {
  test(`${name}: stacks reach their root, and are those that the runtime finds`, async () => {
    const trace = await record(['--rate', '999', ...WITH_RUNTIME_WALKS]);
    const stacks = stacksOf(trace);
    assert.ok(shareOf(stacks, isIncomplete) < 0.02, `${shareOf(stacks, isIncomplete)} lack callers`);
    assert.ok(shareOf(stacks, isBareRuntime) < 0.03, `${shareOf(stacks, isBareRuntime)} are in the runtime with no word of why`);
    const { pairs, share, disagreeing } = agreement(trace);
    assert.ok(pairs > 100 && share >= 0.99, `${share} of ${pairs} agree, but not ${JSON.stringify(disagreeing[0])}`);
  });
}
