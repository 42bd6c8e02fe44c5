// A C module that has nothing of tracepipe's in it.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { phaseTimes } from '../support/own_browser.mjs';
import { cache, root, runOk, scratch } from '../support/tool.mjs';
import { assertTime, record, topOf } from './support.mjs';

const EMSCRIPTEN = process.env.EMSCRIPTEN_BIN ?? join(cache, 'emscripten-3.1.58/bin');
// These spare a new machine the building of system libraries that go unused.
const FEW_LIBRARIES = ['-sDEFAULT_TO_CXX=0', '-sAUTO_NATIVE_LIBRARIES=0'];

function build(...flags) {
  const cwd = scratch();
  const env = { PATH: `${EMSCRIPTEN}:${process.env.PATH}` };
  runOk('emcc', ['-O2', ...FEW_LIBRARIES, ...flags, join(root, 'tests/page/loops/loops.c'), '-o', 'loops.js'], { cwd, env });
  writeFileSync(join(cwd, 'index.html'), '<script src="loops.js"></script>');
  return cwd;
}

test('a name section is enough', async (t) => {
  const job = await record(t, build('--profiling-funcs'));
  const top = topOf(job.file);
  const times = phaseTimes(job.stderr);
  for (const name of ['heavy', 'light', 'with_helper']) assertTime(top, name, times[name]);
  assert.equal(top.rows.find((row) => row.function === 'heavy').module, 'loops.wasm');
});

test('without one, the report says how to get names', async (t) => {
  const top = topOf((await record(t, build())).file);
  assert.match(top.notes.find((note) => note.key === 'no_wasm_names').text, /loops\.wasm.*--profiling-funcs/);
});
