// The product as users get it: the static binary, the packages, and a plain build of a clone.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { project, root, runOk, scratch } from '../support/tool.mjs';

runOk(join(root, 'dev'), ['package'], { timeout: 1_800_000 });
const built = join(root, 'build/static');
const version = runOk(join(root, 'scripts/version')).stdout.trim();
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

/** A home and a project folder of a user who has the SDK, and no feed. */
function newUser() {
  const cwd = scratch();
  writeFileSync(join(cwd, 'nuget.config'), '<configuration><packageSources><clear/></packageSources></configuration>');
  const env = { DOTNET_CLI_HOME: cwd, NUGET_PACKAGES: join(cwd, 'packages') };
  return { cwd, dotnet: (...args) => runOk('dotnet', args, { cwd, env }) };
}

test('dotnet tool install gives a working tool: global, in a folder, and local', () => {
  const { cwd, dotnet } = newUser();
  const install = (...where) => dotnet('tool', 'install', 'tracepipe', '--source', built, ...where);
  install('--global');
  doesTheMainJob(join(cwd, '.dotnet/tools/tracepipe'));
  install('--tool-path', 'tools');
  assert.equal(runOk(join(cwd, 'tools/tracepipe'), ['--version']).stdout, `tracepipe ${version}\n`);
  install('--local', '--create-manifest-if-needed');
  assert.match(dotnet('tracepipe', 'report', join(root, 'examples/shop/demo.nettrace.gz')).stdout, /Shop\.Cart\.Total/);
});

test('dnx runs it without installing', () => {
  const { cwd, dotnet } = newUser();
  const app = join(project('examples/lines'), 'lines.dll');
  dotnet('dnx', 'tracepipe', '--yes', '--source', built, '--', 'collect', '-o', 'app.nettrace', '--', 'dotnet', app, '0.1');
  assert.ok(JSON.parse(runOk(join(built, 'tracepipe'), ['info', 'app.nettrace', '--json'], { cwd }).stdout).complete);
});

test('each system has a package with its own static binary, and the notices of what is in that', () => {
  const systems = {
    'linux-x64': /x86-64.*statically linked/, 'linux-musl-x64': /x86-64.*statically linked/,
    'linux-arm64': /aarch64.*statically linked/, 'linux-musl-arm64': /aarch64.*statically linked/, 'win-x64': /PE32\+.*console.*x86-64/,
  };
  const unpack = (id) => {
    const cwd = scratch();
    runOk('cmake', ['-E', 'tar', 'xf', join(built, `${id}.${version}.nupkg`)], { cwd });
    return { cwd, read: (file) => readFileSync(join(cwd, file), 'utf8') };
  };
  const listed = unpack('tracepipe').read('tools/any/any/DotnetToolSettings.xml').match(/(?<=RuntimeIdentifier=")[^"]+/g);
  assert.deepEqual(listed, Object.keys(systems));
  for (const [system, kind] of Object.entries(systems)) {
    const { cwd, read } = unpack(`tracepipe.${system}`);
    const program = join(cwd, 'tools/any', system, /EntryPoint="([^"]+)"/.exec(read(`tools/any/${system}/DotnetToolSettings.xml`))[1]);
    assert.match(runOk('file', [program]).stdout, kind);
    assert.match(read('THIRD-PARTY.txt'), /^elfutils +0\.\d+\S* +LGPL[^]*^libuv +1\.\S+ +MIT$[^]*==== libuv ====/m);
    if (system !== 'linux-arm64') continue;
    runOk('chmod', ['+x', program]);
    assert.match(runOk('qemu-aarch64', [program, 'report', join(root, 'examples/shop/demo.nettrace.gz')]).stdout, /Shop\.Cart\.Total/);
  }
});

test('the checksums cover every package, and packing again gives the same bytes', () => {
  const sums = readFileSync(join(built, 'SHA256SUMS'), 'utf8');
  assert.deepEqual(readdirSync(built).filter((file) => /\.(nupkg|deb|t?gz|zip)$/.test(file) && !sums.includes(file)), []);
  runOk('sha256sum', ['--check', '--quiet', 'SHA256SUMS'], { cwd: built });
  runOk(join(root, 'dev'), ['package'], { timeout: 1_800_000 });
  assert.equal(readFileSync(join(built, 'SHA256SUMS'), 'utf8'), sums);
});

test('no binary names the folder that it was built in', () => {
  const folder = scratch();
  for (const archive of [packaged('.tar.gz'), packaged('.zip')]) runOk('cmake', ['-E', 'tar', 'xf', archive], { cwd: folder });
  const files = readdirSync(folder, { recursive: true }).filter((file) => /\/(bin|lib)\/[^/]+\.(exe|dll|a|so)$|bin\/tracepipe$/.test(file));
  assert.ok(files.length >= 10, files.join(' '));
  assert.deepEqual(files.filter((file) => readFileSync(join(folder, file)).includes(`${root}/`)), []);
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
  // With the release preset's flags and depth of folder, ccache has the objects already.
  const flags = ['-DCMAKE_C_FLAGS_RELEASE=-O2 -g1 -DNDEBUG', `-DTRACEPIPE_WERROR=${process.env.CI ?? ''}`];
  const out = 'source/build/plain';
  runOk('cmake', ['-S', 'source', '-B', out, ...flags], { cwd });
  runOk('cmake', ['--build', out, '--parallel', '2'], { cwd, timeout: 900_000 });
  runOk('cmake', ['--install', out, '--prefix', 'prefix'], { cwd });
  isComplete(join(cwd, 'prefix'));
});
