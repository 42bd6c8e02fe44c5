// tracepipe.exe reads files as the Linux build does.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { corpus, project, root, runOk, scratch, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { exe, onDrive, tryWindows, windows, windowsJson } from './support.mjs';

const demo = join(root, 'examples/shop/demo.nettrace.gz');
const inCorpus = (pattern) => readdirSync(corpus('')).filter((name) => pattern.test(name)).map(corpus);

/** Runs both builds, each in a folder of its own, and compares all that they print and write. */
function behavesAsOnLinux(...args) {
  const [linux, ours] = [tryTracepipe, tryWindows].map((tool) => {
    const cwd = scratch();
    const { status, stdout, stderr } = tool(args, { cwd });
    const files = readdirSync(cwd).map((name) => [name, createHash('sha256').update(readFileSync(join(cwd, name))).digest('hex')]);
    return { status, stdout, stderr, files };
  });
  assert.deepEqual(ours, linux, `tracepipe ${args.join(' ')}`);
  return linux;
}

function succeedsAsOnLinux(...args) {
  const { status, stdout, stderr, files } = behavesAsOnLinux(...args);
  assert.equal(status, 0, stderr);
  assert.ok(stdout || files.length > 0, `tracepipe ${args.join(' ')} gave nothing`);
}

test('it needs only the DLLs of Windows', () => {
  const imports = runOk('x86_64-w64-mingw32-objdump', ['-p', exe]).stdout.match(/(?<=DLL Name: ).*/g);
  const own = /^(advapi32|bcrypt|iphlpapi|kernel32|msvcrt|ntdll|user32|userenv|ws2_32)\.dll$/i;
  assert.deepEqual(imports.filter((name) => !own.test(name)), []);
});

test('every trace of the corpus gives the same summary and counts', () => {
  const traces = inCorpus(/\.net(trace|perf)/);
  assert.ok(traces.length >= 10);
  for (const trace of traces) {
    succeedsAsOnLinux('info', trace, '--json');
    behavesAsOnLinux('report', trace);
  }
});

test('every view is the same', () => {
  for (const view of ['top', 'topN', 'tree', 'lines', 'threads', 'alloc', 'gc', 'jit', 'exceptions', 'contention']) {
    succeedsAsOnLinux('report', demo, view, '--json');
  }
  succeedsAsOnLinux('report', demo, 'callers', 'Total');
  succeedsAsOnLinux('events', demo);
  succeedsAsOnLinux('diff', demo, corpus('sentry-sample.nettrace'));
});

test('every file that it writes is the same', () => {
  for (const format of ['speedscope', 'chromium', 'pprof', 'folded', 'jsonl', 'csv', 'nettrace']) {
    succeedsAsOnLinux('convert', demo, '--format', format, '-o', 'out');
  }
  succeedsAsOnLinux('view', demo, '-o', 'out.html');
  succeedsAsOnLinux('slice', demo, '--from', '1s', '--to', '2s', '-o', 'out.nettrace');
});

test('scrub removes the same; its placeholders differ in every run', () => {
  const [linux, ours] = [tracepipe, windows].map((tool) => {
    const cwd = scratch();
    return [tool(['scrub', demo, '-o', 'out'], { cwd }).stdout, tracepipeJson(['info', 'out'], { cwd }).event_types];
  });
  assert.deepEqual(ours, linux);
});

test('only a share that the command line names is opened', () => {
  // Wine serves \\localhost\share from this folder of its prefix.
  const share = join(process.env.WINEPREFIX, 'dosdevices/unc/localhost', `share-${process.pid}`);
  const cwd = scratch();
  mkdirSync(dirname(share), { recursive: true });
  symlinkSync(cwd, share);
  const path = `\\\\localhost\\share-${process.pid}\\demo.gz`;
  copyFileSync(demo, join(cwd, 'demo.gz'));
  writeFileSync(join(cwd, 'arguments'), path);
  const [typed, fromFile] = [path, '@arguments'].map((argument) => tryWindows(['info', argument], { cwd }).status);
  rmSync(share);
  assert.deepEqual([typed, fromFile], [0, 2]);
});

test('heap snapshots and profiles for the compiler are the same', () => {
  for (const dump of inCorpus(/\.gcdump$/)) succeedsAsOnLinux('heap', 'report', dump, '--json');
  succeedsAsOnLinux('heap', 'why', corpus('ocvs-post1GC.gcdump'), 'System.String');
  succeedsAsOnLinux('convert', corpus('ocvs-post1GC.nettrace'), '--format', 'gcdump', '-o', 'out.gcdump');
  succeedsAsOnLinux('mibc', 'dump', corpus('fast1brc-pgo.mibc'));
});

test('standard input and output are binary, and zstd is read', () => {
  const cwd = scratch();
  runOk('sh', ['-c', 'gzip -dc "$0" | zstd -q | wine "$1" convert - --format nettrace -o - > out', demo, exe], { cwd });
  assert.equal(tracepipeJson(['info', 'out'], { cwd }).events, tracepipeJson(['info', demo]).events);
});

test('a path may be long, and in any script', () => {
  const folder = join(scratch(), ...Array(4).fill('größe 日本 🙂 '.padEnd(80, 'x')));
  mkdirSync(folder, { recursive: true });
  copyFileSync(demo, join(folder, 'träce.nettrace.gz'));
  const { stderr } = windows(['view', `${onDrive(folder)}\\träce.nettrace.gz`]);
  assert.ok(stderr.includes(`Wrote ${onDrive(folder)}\\träce.html`), stderr);
  assert.deepEqual(readdirSync(folder), ['träce.html', 'träce.nettrace.gz']);
  assert.equal(windowsJson(['report', onDrive(folder), 'top']).rows[0].function, 'Shop.Cart.Total');
});

test('a bad path gets the same error, and an output is replaced only by a whole one', () => {
  for (const path of ['absent.nettrace', join(root, 'LICENSE')]) assert.equal(behavesAsOnLinux('report', path).status, 2);
  const cwd = scratch();
  writeFileSync(join(cwd, 'out'), 'earlier');
  assert.equal(tryWindows(['convert', join(root, 'LICENSE'), '--format', 'folded', '-o', 'out'], { cwd }).status, 2);
  assert.equal(readFileSync(join(cwd, 'out'), 'utf8'), 'earlier');
  windows(['convert', demo, '--format', 'folded', '-o', 'out'], { cwd });
  assert.match(readFileSync(join(cwd, 'out'), 'utf8'), /Shop\.Cart\.Total/);
  copyFileSync(demo, join(cwd, 'in.gz'));
  assert.match(tryWindows(['convert', 'in.gz', '--format', 'folded', '-o', '.\\IN.gz'], { cwd }).stderr, /overwrite the input/);
});

test('what needs Linux says so, with exit code 4', () => {
  const cwd = scratch();
  for (const args of [['perf', 'record', '-p', '1'], ['perf', 'inject'], ['route'], ['collect', '--browser'], ['collect', '--page', '.'],
    ['collect', '--sampler', 'os', '--', 'cmd', '/c', 'exit']]) {
    const { status, stderr } = tryWindows(args, { cwd });
    assert.equal(status, 4, stderr);
    assert.match(stderr, /needs Linux/);
  }
  assert.deepEqual(readdirSync(cwd), []);
});

test('a trace from Linux shows its lines, from PDBs and from DWARF, and gives the same .mibc', () => {
  const cwd = scratch();
  runOk('cp', ['-r', project('examples/lines'), 'ran'], { cwd });
  tracepipe(['collect', '-o', 'cs.nettrace', '--', 'dotnet', 'ran/lines.dll', '1', 'plain'], { cwd });
  tracepipe(['collect', '--profile', 'pgo', '-o', 'pgo.nettrace', '--', 'dotnet', 'ran/lines.dll', '0.1'], { cwd });
  runOk('mv', ['ran', 'symbols'], { cwd });
  copyFileSync(join(root, 'examples/lines/Program.cs'), join(cwd, 'Program.cs'));
  const map = `${join(root, 'examples/lines')}=${onDrive(cwd)}`;
  const { stdout } = windows(['report', 'cs.nettrace', 'source', 'Plain', '--symbols', '.\\symbols', '--source-map', map], { cwd });
  assert.match(stdout, /[678]\d\.\d%.*plain 75%/);
  succeedsAsOnLinux('mibc', 'create', join(cwd, 'pgo.nettrace'), '-r', join(cwd, 'sym*/*.{dll,exe}'), '--include-methods', '^\\[lines\\]|Work', '-o', 'out.mibc');

  writeFileSync(join(cwd, 'spin.c'), 'int main(void)\n{\n    for (volatile int i = 0; i < 200000000; i++) continue;\n}\n');
  runOk('cc', ['-g', '-gz', '-O1', '-o', 'spin', 'spin.c'], { cwd });
  tracepipe(['collect', '-o', 'c.nettrace', '--', './spin'], { cwd });
  runOk('mv', ['spin', 'symbols'], { cwd });
  assert.ok(!existsSync(join(cwd, 'spin')));
  const [hottest] = windowsJson(['report', 'c.nettrace', 'lines', '--symbols', 'symbols'], { cwd }).rows;
  assert.deepEqual([hottest.function, hottest.line], ['main', 3]);
});
