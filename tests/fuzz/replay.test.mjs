// Replays the kept inputs of every fuzzer, under ASan and UBSan.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { preset, root, runOk } from '../support/tool.mjs';

const built = join(preset('fuzz', 'fuzzers'), 'fuzzers');

for (const source of readdirSync(join(root, 'fuzz')).filter((file) => file.endsWith('_fuzz.c'))) {
  const name = basename(source, '_fuzz.c');
  test(`${name} survives its inputs`, () => {
    const folder = join(root, 'fuzz/inputs', name);
    const inputs = readdirSync(folder).map((file) => join(folder, file));
    assert.ok(inputs.length > 0);
    const { stderr } = runOk('setarch', ['-R', join(built, `${name}_fuzz`), '-timeout=60', '-malloc_limit_mb=1024', ...inputs]);
    assert.equal(stderr.match(/^Executed /gm).length, inputs.length);
  });
}
