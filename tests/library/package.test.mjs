// The library as an outside project gets it.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { before, test } from 'node:test';
import { binary, preset, root, run, runOk, scratch, tracepipeJson } from '../support/tool.mjs';
import { recording } from './support.mjs';

const consumer = join(root, 'tests/library/consumer');
const source = join(consumer, 'main.c');
const prefix = scratch();
const lib = join(prefix, 'lib');

before(() => {
  const build = preset('release', 'tracepipe_static', 'tracepipe_shared', 'tracepipe_disabled_static', 'tracepipe_disabled_shared');
  runOk('cmake', ['--install', build, '--prefix', prefix, '--component', 'library']);
});

/** Runs a build of the consumer, checks its trace, and gives its flavour. */
function flavourOf(program) {
  const file = join(scratch(), 'trace.nettrace');
  const flavour = runOk(program, [], { env: { ...recording(file, '*'), LD_LIBRARY_PATH: lib } }).stdout.trim();
  const types = existsSync(file) ? tracepipeJson(['info', file]).event_types : [];
  assert.equal(types.filter((type) => type.provider.startsWith('Example-')).length, flavour === 'diagnostics' ? 5 : 0);
  return flavour;
}

function configure(build, ...options) {
  const { stdout } = runOk('cmake', ['-S', consumer, '-B', build, '-G', 'Ninja', ...options]);
  runOk('cmake', ['--build', build]);
  return /tracepipe::auto is the (\w+) flavour/.exec(stdout)[1];
}

test('both flavours export the same symbols, and nothing else', () => {
  const symbols = (file, ...flags) => runOk('nm', [...flags, '--defined-only', '--extern-only', '--format=posix', join(lib, file)])
    .stdout.match(/^\S+ [A-Za-z] /gm).map((line) => line.replace(/@\S+/, '')).filter((line) => !line.startsWith('TRACEPIPE_')).sort();
  const expected = symbols('libtracepipe-disabled.a');
  assert.ok(expected.includes('tp_event_write T '));
  assert.deepEqual(symbols('libtracepipe.a'), expected);
  assert.deepEqual(symbols('libtracepipe.so', '-D'), expected);
  assert.deepEqual(symbols('libtracepipe-disabled.so', '-D'), expected);
  assert.ok(Number(/^\s*(\d+)/m.exec(runOk('size', [join(lib, 'libtracepipe-disabled.a')]).stdout)[1]) < 10_000);
});

test('the library needs only libc, and nothing in it prints or aborts', () => {
  const needed = runOk('readelf', ['-d', join(lib, 'libtracepipe.so')]).stdout.match(/(?<=NEEDED.*\[)[^\]]+/g);
  assert.deepEqual(needed.filter((name) => !/^(libc\.|libpthread\.|ld-linux)/.test(name)), []);
  assert.doesNotMatch(runOk('nm', ['-u', join(lib, 'libtracepipe.a')]).stdout, /\b(abort|_?exit|__assert_fail|f?puts|v?f?printf|perror|stderr|stdout)\b/);
});

test('pkg-config: one object file links with either flavour', () => {
  const flags = (...args) => runOk('pkg-config', args, { env: { PKG_CONFIG_PATH: join(lib, 'pkgconfig') } }).stdout.trim().split(' ');
  const [object, program] = ['main.o', 'main'].map((name) => join(prefix, name));
  assert.ok(flags('--cflags', 'tracepipe').includes('-fno-omit-frame-pointer'));
  runOk('cc', ['-c', source, '-o', object, ...flags('--cflags', 'tracepipe')]);
  for (const [libraries, flavour] of [
    [flags('--libs', 'tracepipe'), 'diagnostics'],
    [flags('--libs', 'tracepipe-disabled'), 'production'],
    [['-static', ...flags('--libs', '--static', 'tracepipe')], 'diagnostics'],
  ]) {
    runOk('cc', [object, '-o', program, ...libraries]);
    assert.equal(flavourOf(program), flavour);
  }
});

test("the manual's first program, built and recorded as it says, shows its event", () => {
  const page = readFileSync(join(root, 'docs/library.md'), 'utf8');
  const [program, commands] = ['c', 'text'].map((kind) => page.split(`\`\`\`${kind}\n`)[1].split('```')[0]);
  const cwd = scratch();
  writeFileSync(join(cwd, 'shop.c'), program);
  const env = { PKG_CONFIG_PATH: join(lib, 'pkgconfig'), LD_LIBRARY_PATH: lib, PATH: `${dirname(binary)}:${process.env.PATH}` };
  assert.match(runOk('sh', ['-ec', commands], { cwd, env }).stdout, /Example-Shop order_placed items=3 customer="Ada"/);
  // It ends so soon that the tool may find its last connection only after it has gone.
  const collect = ['collect', '--providers', 'Example-Shop:0x1', '-o', 'again.nettrace', '--', './shop'];
  for (let launch = 0; launch < 50; launch++) assert.doesNotMatch(runOk(binary, collect, { cwd, env }).stderr, /warning/);
});

test('find_package: tracepipe::auto follows the build type, unless it is told', () => {
  const build = scratch();
  for (const [option, flavour] of [
    ['-DCMAKE_BUILD_TYPE=Debug', 'diagnostics'],
    ['-DCMAKE_BUILD_TYPE=Release', 'production'],
    ['-DTRACEPIPE_DIAGNOSTICS=ON', 'diagnostics'],
  ]) {
    assert.equal(configure(build, `-DCMAKE_PREFIX_PATH=${prefix}`, option), flavour);
    assert.equal(flavourOf(join(build, 'with-auto')), flavour);
  }
  assert.deepEqual(['tracepipe', 'tracepipe-shared', 'disabled'].map((name) => flavourOf(join(build, `with-${name}`))),
    ['diagnostics', 'diagnostics', 'production']);
});

test('FetchContent builds the library alone, from a git URL', () => {
  const build = scratch();
  const commit = runOk('git', ['-C', root, 'rev-parse', 'HEAD']).stdout.trim();
  assert.equal(configure(build, `-DSOURCE=file://${root}`, `-DCOMMIT=${commit}`, '-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON'), 'diagnostics');
  assert.equal(flavourOf(join(build, 'with-auto')), 'diagnostics');
});

test('the header is clean as C11 and C++17, in GCC and Clang, and checks arguments', () => {
  const strict = ['-Wall', '-Wextra', '-Wpedantic', '-Wshadow', '-Wconversion', '-Wdouble-promotion', '-Werror', '-O2', '-c', '-o', '/dev/null', `-I${prefix}/include`];
  for (const compiler of ['gcc', 'clang']) {
    for (const language of [['-std=c11'], ['-xc++', '-std=c++17', '-Wold-style-cast']]) {
      runOk(compiler, [...strict, ...language, source]);
      assert.notEqual(run(compiler, [...strict, ...language, '-DWRONG_ARGUMENTS', source]).status, 0);
      const { stderr } = run(compiler, [...strict, ...language, '-DWRONG_NUMBERS', source]);
      assert.match(stderr, /id is out of range/);
      assert.match(stderr, /set of flags is out of range/);
    }
  }
});
