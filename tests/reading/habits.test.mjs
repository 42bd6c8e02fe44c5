// What users of the stock tools type.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, runOk, scratch, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { built, startScene, workload } from './support.mjs';

const DEMO = join(root, 'examples/shop/demo.nettrace.gz');
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');
const SAVINGS = {
  plain: (text) => text,
  'CRLF and a byte order mark': (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`,
  'UTF-16, as by PowerShell': (text) => utf16(text.replaceAll('\n', '\r\n')),
  'big-endian UTF-16': (text) => utf16(text).swap16(),
};

test('a response file gives the same as its arguments, however it is saved', () => {
  const cwd = scratch();
  copyFileSync(DEMO, join(cwd, 'my café.nettrace.gz'));
  writeFileSync(join(cwd, 'more.rsp'), '--json');
  const expected = tracepipe(['report', DEMO, 'top', '-n', '2', '--json']).stdout;
  for (const [name, save] of Object.entries(SAVINGS)) {
    writeFileSync(join(cwd, 'args.rsp'), save('# The hottest two\n  "my café.nettrace.gz" \t\ntop\n\n-n 2\n@more.rsp'));
    assert.equal(tracepipe(['report', '@args.rsp'], { cwd }).stdout, expected, name);
  }
});

test('a response file may launch a command, whose own @ arguments are left alone', () => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'args.rsp'), ['--show-child-io', '-o', 'out.nettrace', '--', 'sh', '-c', `"echo $0; dotnet ${workload} payloads"`].join('\n'));
  assert.match(tracepipe(['collect', '@args.rsp', '@args.rsp'], { cwd }).stdout, /^@args\.rsp$/m);
  assert.equal(tracepipeJson(['report', DEMO, 'top', '--include', '@nobody']).samples, 0);
});

test('a response file that cannot be used is named, with the cause', () => {
  const cwd = scratch();
  const files = { loop: '@loop', quote: 'top\r\n"open', unmarked: Buffer.from('top', 'utf16le') };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  for (const [name, cause] of [['loop', /name itself/], ['quote', /line 2 opens a quote/], ['unmarked', /Save it as UTF-8/], ['absent', /No such file/i]]) {
    const { status, stderr } = tryTracepipe(['report', `@${name}`], { cwd });
    assert.equal(status, 3, name);
    assert.ok(stderr.includes(name) && cause.test(stderr), stderr);
  }
});

test('each family of verbs has ps', async (t) => {
  const [, pid] = await startScene(t, 'waiters');
  for (const family of ['stack', 'counters', 'heap'])
    assert.ok(tracepipeJson([family, 'ps']).rows.some((row) => row.pid === Number(pid)), family);
});

test('a duration that dotnet-trace reads otherwise gets a warning', () => {
  const warningFor = (time) => tryTracepipe(['collect', '--duration', time, '--diagnostic-port', `${join(scratch(), 'none')},connect`]).stderr;
  assert.match(warningFor('00:05'), /5 seconds here, but dotnet-trace reads it as 5 minutes\. Write 5s or 5m/);
  for (const time of ['00:00:05', '1.00:00:00', '5s']) assert.doesNotMatch(warningFor(time), /dotnet-trace/);
});

test("convert gives a bare name the format's ending, and keeps any other", () => {
  const cwd = scratch();
  for (const [format, name] of [['speedscope', 'a'], ['Chromium', 'b'], ['speedscope', 'c.json'], ['folded', 'd']])
    tracepipe(['convert', DEMO, '--format', format, '-o', name], { cwd });
  assert.deepEqual(readdirSync(cwd).sort(), ['a.speedscope.json', 'b.chromium.json', 'c.json', 'd']);
});

test('stack symbolicate gives the lines that the runtime would have given', () => {
  const cwd = scratch();
  mkdirSync(join(cwd, 'app'));
  copyFileSync(workload, join(cwd, 'app/workload.dll'));
  const config = JSON.parse(readFileSync(join(built, 'workload.runtimeconfig.json'), 'utf8'));
  config.runtimeOptions.configProperties['Switch.System.Diagnostics.StackTrace.ShowILOffsets'] = true;
  writeFileSync(join(cwd, 'app/workload.runtimeconfig.json'), JSON.stringify(config));
  // The runtime would also find the PDB at the path where it was built.
  const image = readFileSync(workload);
  image.write('missing!.pdb', image.indexOf('workload.pdb'));
  writeFileSync(join(cwd, 'app/workload.dll'), image);
  const logged = runOk('dotnet', ['app/workload.dll', 'fail'], { cwd }).stdout;
  assert.match(logged, /workload\.dll:token 0x/);

  const expected = runOk('dotnet', [workload, 'fail']).stdout;
  for (const [name, save] of Object.entries(SAVINGS)) {
    writeFileSync(join(cwd, 'error.log'), save(logged));
    const { stdout, stderr } = tracepipe(['stack', 'symbolicate', 'error.log', '-d', 'app', built, '-c'], { cwd });
    assert.equal(stdout.replaceAll('\r', ''), expected, name);
    assert.equal(readFileSync(join(cwd, 'error.log.symbolicated'), 'utf8'), stdout);
    assert.match(stderr, /3 of 3 frames got a line/);
  }

  const alone = tracepipe(['stack', 'symbolicate', 'error.log', '-o', '-'], { cwd });
  assert.equal(alone.stdout, logged);
  assert.match(alone.stderr, /no portable PDB of workload was found/);
});
