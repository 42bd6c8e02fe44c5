// The npm package, used outside the checkout.
import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test, { after } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { judgeEvents } from '../support/judge.mjs';
import { assertNear, root, run, runOk, scratch, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { EMSCRIPTEN_BIN, openTab, serve } from './support.mjs';

const cwd = scratch();
const env = { PATH: `${process.env.PATH}:${EMSCRIPTEN_BIN}` };
const browser = await launchBrowser();
after(() => browser.close());

runOk(join(root, 'scripts/pack-wasm'), [cwd]);
writeFileSync(join(cwd, 'package.json'), '{"private": true, "type": "module"}');
runOk('npm', ['install', '--offline', '--no-audit', '--no-fund', `./tracepipe-${runOk(join(root, 'scripts/version')).stdout.trim()}.tgz`], { cwd });
writeFileSync(join(cwd, 'index.html'), '<script src="app.js"></script>');

const SMALL = join(root, 'tests/wasm/small.c');
const DIST = join(cwd, 'node_modules/tracepipe/dist');
const FEW_LIBRARIES = '-sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0';
const PROFILED = { profiler: { output: 'measure', interop: true, startup: false } };

const flagsFor = (options) => `$(node_modules/.bin/tracepipe-flags ${options})`;
const emcc = (runner, source, flags) => runner('sh', ['-c', `emcc "$0" ${flags} ${FEW_LIBRARIES} -o app.js`, source], { cwd, env });

async function open(t, folder, config) {
  const tab = await openTab(browser, await serve(folder, true), config);
  t.after(() => tab.page.close());
  return tab;
}

function openApp(t, options, settings, config = { session: {} }, source = SMALL) {
  emcc(runOk, source, `${flagsFor(options)} ${settings}`);
  return open(t, cwd, config);
}

/** The names in the Performance panel, once main() has run. */
async function entryNames({ page }) {
  await page.waitForFunction('Module.calledRun');
  return page.evaluate(() => performance.getEntriesByType('measure').map((entry) => entry.name));
}

test('a program that is built from it traces itself, with minified names and to its exit', async (t) => {
  // With -flto on the link too, Emscripten would first build its C library anew.
  runOk('sh', ['-c', `emcc -c "$0" ${flagsFor('--hooks --compile')} -Os -flto -o small.o`, SMALL], { cwd, env });
  const tab = await openApp(t, '--hooks', '-Os -sMODULARIZE -sEXIT_RUNTIME', { session: {} }, 'small.o');
  const file = await tab.save(async () => (await globalThis.Module({ tracepipeConfig: { environment: { A: 'b' } } })).tracepipe.startupSession.stop());
  const { complete, event_types } = tracepipeJson(['info', file]);
  assert.deepEqual([complete, event_types.find((type) => type.name === 'order_placed').count], [true, 1]);
  await assert.rejects(tab.page.evaluate('tracepipe.startProfiler()'), /--devtools/);
  assert.deepEqual(tab.errors, []);
});

test('a program without hooks has events that TraceEvent reads, and is told why it has no samples', async (t) => {
  const tab = await openApp(t, '', '-Os');
  const file = await tab.save(() => globalThis.tracepipe.ready.then(() => globalThis.tracepipe.startupSession.stop()));
  const [order] = judgeEvents(file).filter((event) => event.provider === 'Example-Shop');
  assert.deepEqual(order.fields, { items: 3, customer: 'Ada' });
  const { stdout, stderr } = tryTracepipe(['report', file, 'top']);
  assert.match(stdout + stderr, /tracepipe-flags --hooks/);
  assert.deepEqual(tab.errors, []);
});

test('the production flavour takes instrumented code and threads, and does nothing', async (t) => {
  const tab = await openApp(t, '--production --threads', '-O1 -finstrument-functions');
  await tab.page.waitForFunction('Module.calledRun');
  assert.deepEqual(await tab.page.evaluate('tracepipe.collectCpuSamples().then((blob) => [tracepipe.available, blob.size])'), [false, 0]);
  assert.deepEqual(tab.errors, []);
});

test('DevTools names calls from JavaScript without hooks too, where emcc would minify them', async (t) => {
  const tab = await openApp(t, '--devtools', '-Os', PROFILED);
  assert.deepEqual((await entryNames(tab)).filter((name) => name.startsWith('JS to Wasm')), ['JS to Wasm: main']);
});

test('a helper that is inlined gets no hooks, so its loop keeps its true share', async (t) => {
  const tab = await openApp(t, '--hooks', '-O2 -DSTAYS_OPEN', { session: {} }, join(root, 'tests/page/loops/loops.c'));
  await tab.hasRun();
  const file = await tab.save(() => globalThis.tracepipe.startupSession.stop());
  const { rows } = tracepipeJson(['report', file, 'top']);
  assert.ok(!rows.some((row) => row.function === 'mix'));
  const share = (name) => rows.find((row) => row.function === name).total;
  assert.ok(share('heavy') > share('with_helper'), 'the loops work 3 to 1');
});

test('functions that sleep under Asyncify are back on the stack when they wake', async (t) => {
  const tab = await openApp(t, '--hooks --devtools', '-O1 -sASYNCIFY -sASSERTIONS', { session: {}, ...PROFILED }, join(root, 'tests/wasm/sleeper.c'));
  await tab.hasRun();
  const file = await tab.save(() => globalThis.tracepipe.startupSession.stop());
  const depths = judgeEvents(file).filter((event) => event.provider === 'Example-Shop').map((event) => event.stack.length);
  assert.deepEqual(new Set(depths), new Set([2]), 'main and nap');
  const { rows, sampled_ns } = tracepipeJson(['report', file, 'top']);
  const awakeMs = await tab.page.evaluate('Module.awakeMs');
  const napMs = (rows.find((row) => row.function === 'nap').total * sampled_ns) / 1e6;
  assertNear(napMs, awakeMs, 0.25 * awakeMs, 'the time in nap()');
  // With assertions, Asyncify puts a function without a name in the place of each import.
  const names = await entryNames(tab);
  assert.ok(names.includes('Wasm to JS: emscripten_sleep'));
  assert.deepEqual(names.filter((name) => /dynCall|asyncify|invoke_|: $/.test(name)), []);
  assert.deepEqual(tab.errors, []);
});

test('the stop function ends the profiler when it returns, not when it sleeps', async (t) => {
  const profiler = { output: 'measure', startup: false, stopFunction: 'nap' };
  const tab = await openApp(t, '--hooks --devtools', '-O1 -sASYNCIFY', { profiler }, join(root, 'tests/wasm/sleeper.c'));
  await tab.hasRun();
  assert.equal((await entryNames(tab)).filter((name) => name === 'nap').length, 2, 'before and after its one sleep');
  assert.deepEqual(tab.errors, []);
});

test('collectCpuSamples() downloads a trace that names the working function', async (t) => {
  const tab = await openApp(t, '--hooks', '-O1 -sASYNCIFY -sINVOKE_RUN=0 -sEXPORTED_RUNTIME_METHODS=callMain', {}, join(root, 'tests/wasm/sleeper.c'));
  const [download] = await Promise.all([tab.page.waitForEvent('download'), tab.page.evaluate(async () => {
    await globalThis.tracepipe.ready;
    setTimeout(() => globalThis.Module.callMain([]));
    await globalThis.tracepipe.collectCpuSamples({ durationSeconds: 1 });
  })]);
  assert.equal(tracepipeJson(['report', await download.path(), 'top']).rows[0].function, 'nap');
  assert.deepEqual(tab.errors, []);
});

// em++ would first build all of libc++ for each kind.
for (const [exceptions, libraries] of [['-fexceptions', '-lc++abi -lexceptions.js'], ['-fwasm-exceptions', '-lc++abi -lunwind']]) {
  test(`a C++ exception leaves no frame behind: ${exceptions}`, async (t) => {
    const tab = await openApp(t, '--hooks', `-O1 ${exceptions} ${libraries}`, { session: {} }, join(root, 'tests/wasm/thrower.cpp'));
    await tab.hasRun();
    const file = await tab.save(() => globalThis.tracepipe.startupSession.stop());
    const depths = judgeEvents(file).filter((event) => event.provider === 'Example-Shop').map((event) => event.stack.length);
    assert.deepEqual(depths, [3, 1], 'where it is thrown, then in main');
    assert.deepEqual(tab.errors, []);
  });
}

test('the build without threads refuses a program with them, even one of bitcode', () => {
  runOk('emcc', ['-c', '-flto', '-pthread', `-I${DIST}/include`, SMALL, '-o', 'small.o'], { cwd, env });
  const { status, stderr } = emcc(run, 'small.o', `${flagsFor('')} -O1 -pthread`);
  assert.notEqual(status, 0);
  assert.match(stderr, /disallowed by built_without_pthread/);
});

test('pkg-config gives flags that work', async (t) => {
  emcc(runOk, SMALL, `-O1 $(pkg-config --static --cflags --libs ${DIST}/lib/pkgconfig/tracepipe.pc)`);
  const tab = await open(t, cwd, { session: {} });
  const file = await tab.save(() => globalThis.tracepipe.ready.then(() => globalThis.tracepipe.startupSession.stop()));
  assert.equal(tracepipeJson(['info', file]).event_types.find((type) => type.name === 'order_placed').count, 1);
});

for (const [way, setting] of [['find_package', `tracepipe_DIR=${DIST}/lib/cmake/tracepipe`], ['FetchContent', `CHECKOUT=${root}`]]) {
  test(`CMake's targets work in any order, and production overrides the options: ${way}`, async (t) => {
    // Beside the library's own build and with its flags, so that ccache has the objects already.
    const build = join(root, 'build/wasm', way);
    rmSync(build, { recursive: true, force: true });
    const settings = [
      setting, 'CMAKE_BUILD_TYPE=MinSizeRel', 'CMAKE_DISABLE_FIND_PACKAGE_Threads=ON', `TRACEPIPE_WERROR=${process.env.CI ?? ''}`,
      `CMAKE_C_COMPILER_LAUNCHER=env;CCACHE_BASEDIR=${root};CCACHE_NOHASHDIR=1;ccache`,
    ].map((text) => `-D${text}`);
    runOk('emcmake', ['cmake', '-S', join(root, 'tests/wasm/consumer'), '-B', build, '-G', 'Ninja', ...settings], { env });
    runOk('ninja', ['-C', build], { env });
    const [profiled, shipped] = await Promise.all(['profiled', 'shipped'].map((name) => {
      writeFileSync(join(build, name, 'index.html'), `<script src="${name}.js"></script>`);
      return open(t, join(build, name), PROFILED);
    }));
    assert.ok((await entryNames(profiled)).includes('main'));
    assert.deepEqual([await entryNames(shipped), await shipped.page.evaluate('tracepipe.available')], [[], false]);
    assert.deepEqual(WebAssembly.Module.customSections(new WebAssembly.Module(readFileSync(join(build, 'shipped/shipped.wasm'))), 'name'), []);
    assert.deepEqual([...profiled.errors, ...shipped.errors], []);
  });
}

test('its declarations type the global', () => {
  writeFileSync(join(cwd, 'use.ts'), `/// <reference types="tracepipe" />
    export const blob: Blob = await (await tracepipe.startSession({ providers: ['A'], bufferMB: 16 })).stop();
    // @ts-expect-error
    tracepipe.startProfiler({ maxDepth: 'deep' });`);
  const options = ['--noEmit', '--strict', '--skipDefaultLibCheck', '--module', 'nodenext', '--target', 'es2022'];
  runOk(join(root, 'node_modules/.bin/tsc'), [...options, 'use.ts'], { cwd });
});
