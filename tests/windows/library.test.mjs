// libtracepipe on Windows.
import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cache, preset, root, runOk, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { app, assertPrivate, built, MINGW, nativeSource, startReady, windows, windowsJson } from './support.mjs';

const STRICT = ['-Wall', '-Wextra', '-Werror', '-O2', `-I${join(root, 'include')}`];
const ARCHIVE = [join(built, 'libtracepipe.a'), '-lsynchronization'];
const SESSION = { TRACEPIPE_EnableEventPipe: '1', TRACEPIPE_EventPipeOutputPath: 'größe.nettrace', TRACEPIPE_EventPipeConfig: 'Example-Shop:0x1:4' };

/** Links traced.c, or an object made from it, in a new folder. */
function link(code, ...libraries) {
  const cwd = scratch();
  runOk(MINGW, [...STRICT, code, nativeSource('system.c'), ...libraries, '-o', 'traced.exe'], { cwd });
  return cwd;
}

const events = (file, cwd) => tracepipe(['events', file, '--json', '--provider', 'Example-Shop'], { cwd }).stdout.trim().split('\n').map(JSON.parse);

function writesEveryEvent(cwd) {
  runOk('wine', ['traced.exe'], { cwd, env: SESSION });
  const { complete, lost } = tracepipeJson(['info', 'größe.nettrace'], { cwd });
  assert.deepEqual([complete, lost], [true, 0]);
  const all = events('größe.nettrace', cwd);
  const starts = all.filter((event) => event.id === 2);
  assert.deepEqual(starts.map((event) => event.fields.sizes), Array(4).fill([1, 2]));
  for (const { thread } of starts) {
    const orders = all.filter((event) => event.thread === thread && event.id === 1);
    assert.deepEqual(orders.map((event) => event.fields.items), [...Array(5000).keys()]);
  }
}

const withArchive = link(nativeSource('traced.c'), ...ARCHIVE);

test('with the archive, a session gets every event of every thread', () => writesEveryEvent(withArchive));

test('so it does with the DLL, which hears of the exit only after its thread has been ended', () => {
  const cwd = link(nativeSource('traced.c'), join(built, 'libtracepipe.dll.a'));
  copyFileSync(join(built, 'libtracepipe.dll'), join(cwd, 'libtracepipe.dll'));
  writesEveryEvent(cwd);
});

test('the production flavour has the same functions, and does nothing', () => {
  const exported = (name) => runOk('x86_64-w64-mingw32-objdump', ['-p', join(built, name)]).stdout.match(/(?<=\] )tp_\w+/g);
  const onLinux = runOk('nm', ['-D', '--defined-only', join(preset('release', 'tracepipe_shared'), 'libtracepipe.so')]).stdout.match(/\btp_\w+/g);
  for (const name of ['libtracepipe.dll', 'libtracepipe-disabled.dll']) assert.deepEqual(exported(name).sort(), onLinux.sort());
  const cwd = link(nativeSource('traced.c'), join(built, 'libtracepipe-disabled.a'));
  runOk('wine', ['traced.exe'], { cwd, env: SESSION });
  assert.deepEqual(readdirSync(cwd), ['traced.exe']);
});

for (const [language, standard] of [['c', 'c11'], ['c++', 'c++17']]) {
  test(`the header works in clang's MSVC mode, as ${standard}`, () => {
    const object = join(scratch(), 'traced.o');
    const flags = ['--target=x86_64-pc-windows-msvc', '-ffreestanding', '-x', language, `-std=${standard}`, ...STRICT, nativeSource('traced.c')];
    // Clang accepts GNU's extensions in that mode too, so see that MSVC would meet none.
    const seen = runOk('clang', [...flags, '-U__clang__', '-E', '-P']).stdout;
    assert.deepEqual(seen.match(/__attribute__|__builtin_\w+|__atomic_\w+|__typeof__|__extension__|__asm/g), null);
    runOk('clang', [...flags, '-pedantic', '-Wgnu', '-Wno-language-extension-token', '-fhosted', '-fno-exceptions', '-c', '-o', object]);
    writesEveryEvent(link(object, ...ARCHIVE));
  });
}

test('its pipe', async (t) => {
  const cwd = withArchive;
  const job = await startReady(t, 'traced.exe', ['stop'], { cwd });
  const pid = job.windowsPid;
  const heardGrace = (file) => assert.ok(events(file, cwd).filter((event) => event.fields.customer === 'Grace').length > 0);

  await t.test('is private', () => assertPrivate(`\\\\.\\pipe\\dotnet-diagnostic-${pid}`));

  await t.test('takes the stock dotnet-trace', () => {
    const store = join(cache, 'dotnet-tools/.store/dotnet-trace');
    const tool = join(store, readdirSync(store, { recursive: true }).find((file) => file.endsWith('/dotnet-trace.dll')));
    runOk('wine', [app(), 'tool', tool, 'collect', '-p', pid, '--providers', 'Example-Shop:0x1:4', '--duration', '00:00:01', '-o', 'stock.nettrace'], { cwd });
    assert.ok(tracepipeJson(['info', 'stock.nettrace'], { cwd }).complete);
    heardGrace('stock.nettrace');
  });

  await t.test('takes tracepipe.exe, and stacks lead into the program', () => {
    assert.equal(windowsJson(['ps']).rows.find((row) => row.pid === Number(pid)).name, 'traced');
    windows(['collect', '-p', pid, '--providers', 'Example-Shop:0x1:4', '--duration', '1s', '-o', 'ours.nettrace'], { cwd });
    heardGrace('ours.nettrace');
    assert.match(tracepipe(['events', 'ours.nettrace', '--stacks', '--event', 'order_placed', '-n', '1'], { cwd }).stdout, /\n +at traced!0x\w+\n[^]*at ntdll!0x\w+\n$/);
  });

  writeFileSync(join(cwd, 'stop'), '');
  assert.equal(await job.exited, 0);
});

test('it dials the port of a launch', () => {
  windows(['collect', '--providers', 'Example-Shop:0x1:4', '-o', 'launched.nettrace', '--', '.\\traced.exe'], { cwd: withArchive });
  assert.equal(events('launched.nettrace', withArchive).length, 4 * 5002);
});
