// What each flavour adds to a program, .wasm and .js together.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { cache, root, runOk } from '../support/tool.mjs';
import { addedSize } from './support.mjs';

// The aim with Brotli is 20 KB, which is not met; this keeps it from growing.
test('diagnostics add under 60 KB, and 25.5 KB with Brotli', (t) => {
  const added = addedSize('');
  t.diagnostic(JSON.stringify(added));
  assert.ok(added.wasm.raw > 10_000 && added.both.raw < 60_000 && added.both.brotli < 25_500);
});

test('production adds under 1 KB', (t) => {
  const { raw } = addedSize('--production').both;
  t.diagnostic(`${raw} bytes`);
  assert.ok(raw < 1000, `${raw} bytes`);
});

test('production defines every function of the API', () => {
  const defined = (flavour) => {
    const archive = join(root, `build/wasm/dist/lib/lib${flavour}.a`);
    const symbols = runOk(join(cache, 'emscripten-3.1.58/bin/llvm-readobj'), ['--symbols', archive]).stdout.split('Symbol {');
    const isPublic = (symbol) => /Type: FUNCTION/.test(symbol) && !/UNDEFINED|HIDDEN|LOCAL|EXPORTED/.test(symbol);
    return symbols.filter(isPublic).map((symbol) => /Name: (\w+)/.exec(symbol)[1]).filter((name) => name.startsWith('tp_'));
  };
  const production = defined('tracepipe-disabled');
  assert.ok(defined('tracepipe').includes('tp_hook_enter'));
  assert.deepEqual(defined('tracepipe').filter((name) => !production.includes(name)), []);
});
