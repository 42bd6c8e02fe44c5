// The product as users get it: the static binary, the packages, and a plain build of a clone.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { preset, project, root, runOk, scratch } from '../support/tool.mjs';

const built = preset('static', 'package');
const packaged = (ending) => join(built, readdirSync(built).find((file) => file.endsWith(ending)));

function doesTheMainJob(tool) {
  const cwd = scratch();
  // This example counts CPU time, so on a busy machine too its work outweighs the runtime's start.
  runOk(tool, ['collect', '-o', 'app.nettrace', '--', 'dotnet', join(project('examples/lines'), 'lines.dll'), '1', 'plain'], { cwd });
  assert.match(runOk(tool, ['report', 'app.nettrace'], { cwd }).stdout, /Lines\.Work\.Plain/);
}

function isComplete(prefix) {
  const library = ['lib', 'lib64', 'lib/x86_64-linux-gnu', 'lib/aarch64-linux-gnu'].find((folder) => existsSync(join(prefix, folder, 'pkgconfig')));
  const files = [
    'include/tracepipe/tracepipe.h', 'share/man/man1/tracepipe.1', 'share/bash-completion/completions/tracepipe',
    'share/doc/tracepipe/LICENSE', `${library}/cmake/tracepipe/tracepipe-config.cmake`,
    ...['tracepipe', 'tracepipe-disabled'].flatMap((name) => [`lib${name}.a`, `lib${name}.so`, `pkgconfig/${name}.pc`].map((file) => `${library}/${file}`)),
  ];
  assert.deepEqual(files.filter((file) => !existsSync(join(prefix, file))), []);
  doesTheMainJob(join(prefix, 'bin/tracepipe'));
}

test('the static binary records and reports in a root folder that holds nothing else', () => {
  const folder = scratch();
  copyFileSync(join(built, 'tracepipe'), join(folder, 'tracepipe'));
  const enter = process.getuid() === 0 ? [] : ['--map-root-user'];
  const inside = (...args) => runOk('unshare', [...enter, `--root=${folder}`, '/tracepipe', ...args]);
  // The only program there is to record is the tool itself.
  inside('collect', '--rate', '10000', '-o', '/self.nettrace', '--', '/tracepipe', 'manual');
  const top = JSON.parse(inside('report', '/self.nettrace', 'top', '--json').stdout);
  assert.equal(top.clock, 'cpu');
  assert.ok(top.complete && top.samples > 0);
  doesTheMainJob(join(folder, 'tracepipe'));
});

test('the .deb holds everything', () => {
  const folder = scratch();
  runOk('dpkg-deb', ['--extract', packaged('.deb'), folder]);
  isComplete(join(folder, 'usr'));
});

test('the tarball holds everything', () => {
  const folder = scratch();
  runOk('tar', ['-xzf', packaged('.tar.gz'), '-C', folder, '--strip-components=1']);
  isComplete(folder);
});

test('without Emscripten, packing the browser library says what is missing', () => {
  const folder = scratch();
  const { stderr } = runOk(join(root, 'scripts/pack-wasm'), [folder], { env: { TRACEPIPE_CACHE: scratch(), EMSCRIPTEN_BIN: '' } });
  assert.match(stderr, /not packed.*scripts\/need install emscripten/);
  assert.deepEqual(readdirSync(folder), []);
});

test('plain CMake builds and installs a clone', () => {
  const cwd = scratch();
  runOk('git', ['clone', '--quiet', '--depth=1', pathToFileURL(root).href, 'source'], { cwd });
  // Without optimisation, which the other builds cover, it takes a third of the time.
  runOk('cmake', ['-S', 'source', '-B', 'source/out', '-DCMAKE_BUILD_TYPE=None'], { cwd });
  runOk('cmake', ['--build', 'source/out', '--parallel', '2'], { cwd, timeout: 900_000 });
  runOk('cmake', ['--install', 'source/out', '--prefix', 'prefix'], { cwd });
  isComplete(join(cwd, 'prefix'));
});
