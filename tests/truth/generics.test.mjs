import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { listEvents } from '../support/events.mjs';
import { root, scratch, tracepipe } from '../support/tool.mjs';
import { compile } from './check.mjs';

const built = compile(join(root, 'tests/truth/generics.cs'), scratch());

for (const layout of ['DefaultSort', 'Random']) {
  test(`precompiled generic instances get their own names, with the method layout ${layout}`, () => {
    const trace = join(built.folder, `${layout}.nettrace`);
    const app = built.precompile(`--method-layout:${layout}`);
    tracepipe(['collect', '-o', trace, '--rate', '1999', '--', 'dotnet', app], { env: { DOTNET_TieredCompilation: '0' } });
    assert.doesNotMatch(tracepipe(['report', trace, 'jit', '-n', '0']).stdout, /Spinner/);
    const leaves = listEvents(trace, '--event', 'Thread/Sample', '--stacks').map(({ stack }) => stack?.[0]?.function ?? '');
    const inOrderOfTime = [...new Set(leaves.filter((name) => name.includes('Spinner')))];
    assert.deepEqual(inOrderOfTime, [...'ABCDEFGH'].map((type) => `Spinner\`1[${type}].Spin`));
  });
}
