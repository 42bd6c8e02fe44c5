// The npm package, used outside the checkout.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test, { after } from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { judgeEvents } from '../support/judge.mjs';
import { root, runOk, scratch, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { EMSCRIPTEN_BIN, openTab, serve } from './support.mjs';

const cwd = scratch();
const env = { PATH: `${process.env.PATH}:${EMSCRIPTEN_BIN}` };
const browser = await launchBrowser();
after(() => browser.close());

runOk('npm', ['pack', '--pack-destination', cwd], { cwd: join(root, 'web/library') });
writeFileSync(join(cwd, 'package.json'), '{"private": true, "type": "module"}');
runOk('npm', ['install', '--offline', '--no-audit', '--no-fund', './tracepipe-1.0.0.tgz'], { cwd });
writeFileSync(join(cwd, 'index.html'), '<script src="app.js"></script>');

async function openApp(t, options, settings) {
  const source = join(root, 'tests/wasm/small.c');
  const command = `emcc "$0" $(node_modules/.bin/tracepipe-flags ${options}) ${settings} -sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0 -o app.js`;
  runOk('sh', ['-c', command, source], { cwd, env });
  const tab = await openTab(browser, await serve(cwd, true), { session: {} });
  t.after(() => tab.page.close());
  return tab;
}

test('a program that is built from it traces itself, with minified names and to its exit', async (t) => {
  const tab = await openApp(t, '--hooks', '-Os -flto -sMODULARIZE -sEXIT_RUNTIME');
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

test('its declarations type the global', () => {
  writeFileSync(join(cwd, 'use.ts'), `/// <reference types="tracepipe" />
    export const blob: Blob = await (await tracepipe.startSession({ providers: ['A'], bufferMB: 16 })).stop();
    // @ts-expect-error
    tracepipe.startProfiler({ maxDepth: 'deep' });`);
  const options = ['--noEmit', '--strict', '--skipDefaultLibCheck', '--module', 'nodenext', '--target', 'es2022'];
  runOk(join(root, 'node_modules/.bin/tsc'), [...options, 'use.ts'], { cwd });
});
