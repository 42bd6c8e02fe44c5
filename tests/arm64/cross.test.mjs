// The arm64 cross build, under qemu-user.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { passesUnitTests } from '../support/ctest.mjs';
import { cache, preset, root, runOk, tracepipe } from '../support/tool.mjs';

test('the C tests pass', (t) => passesUnitTests(t, 'arm64'));

test('the tool reports what the native one does', () => {
  const tool = join(preset('arm64', 'tracepipe'), 'tracepipe');
  const libraries = ['usr/lib', 'lib'].map((folder) => join(cache, 'arm64', folder, 'aarch64-linux-gnu')).join(':');
  const args = ['report', join(root, 'examples/shop/demo.nettrace.gz')];
  const emulated = runOk('qemu-aarch64', ['-L', '/usr/aarch64-linux-gnu', '-E', `LD_LIBRARY_PATH=${libraries}`, tool, ...args]);
  assert.equal(emulated.stdout, tracepipe(args).stdout);
});
