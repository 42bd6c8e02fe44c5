// What each flavour adds to a program, .wasm and .js together.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { root, runOk } from '../support/tool.mjs';
import { addedSize, EMSCRIPTEN_BIN } from './support.mjs';

test('diagnostics add under 41.5 KB, and 18.7 KB with Brotli', (t) => {
  const added = addedSize('');
  t.diagnostic(JSON.stringify(added));
  assert.ok(added.wasm.raw > 10_000 && added.both.raw < 41_500 && added.both.brotli < 18_700);
});

test("with hooks and functions' names they add under 52.5 KB, and 23.2 KB with Brotli", (t) => {
  const { both } = addedSize('--hooks');
  t.diagnostic(JSON.stringify(both));
  assert.ok(both.raw < 52_500 && both.brotli < 23_200);
});

test('production adds under 1 KB', (t) => {
  const { raw } = addedSize('--production').both;
  t.diagnostic(`${raw} bytes`);
  assert.ok(raw < 1000, `${raw} bytes`);
});

test('both flavours define every function of the API', () => {
  const defined = (flavour) => {
    const archive = join(root, `build/wasm/dist/lib/lib${flavour}.a`);
    return runOk(join(EMSCRIPTEN_BIN, 'llvm-nm'), ['--defined-only', '--extern-only', '-j', archive]).stdout.split('\n');
  };
  const folder = join(root, 'include/tracepipe');
  const headers = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8')).join('');
  const declared = [...headers.matchAll(/^TP_API [^(]*?(\w+)\(/gm)].map((match) => match[1]);
  assert.ok(declared.includes('tp_hook_enter') && declared.includes('tp_init'));
  for (const flavour of ['tracepipe', 'tracepipe-disabled']) {
    const names = defined(flavour);
    assert.deepEqual(declared.filter((name) => !names.includes(name)), [], flavour);
  }
});
