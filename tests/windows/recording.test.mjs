// tracepipe.exe records a real self-contained .NET app over named pipes.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { root, runOk, scratch, startFor, stock, tracepipe, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import { app, assertPrivate, exe, onDrive, startReady, tryWindows, windows, windowsJson } from './support.mjs';

const startTool = (t, args, options) => startFor(t, 'wine', [exe, ...args], options);
const row = (profile, name) => profile.rows.find((each) => each.function === `App.Program.${name}`);

test('a launch is weighted by CPU time, and its trace is as good on Linux', () => {
  const cwd = scratch();
  runOk('cp', [app().replace(/exe$/, 'dll'), app().replace(/exe$/, 'pdb'), cwd]);
  windows(['collect', '-o', 'größe.nettrace', '--', onDrive(app()), 'work'], { cwd });
  const top = windowsJson(['report', 'größe.nettrace', 'top'], { cwd });
  assert.deepEqual([top.clock, top.complete, top.lost], ['cpu', true, 0]);
  assert.ok(row(top, 'Burn').total > 0.7, JSON.stringify(top.rows.slice(0, 5)));
  assert.ok((row(top, 'Idle')?.total ?? 0) < 0.05, 'a thread that sleeps in native code takes no CPU time');
  assert.match(windows(['report', 'größe.nettrace', 'threads'], { cwd }).stdout, /idler/);

  // The PDB names its source D:\work\app\Program.cs.
  const source = ['report', 'größe.nettrace', 'source', 'Burn', '--source-map'];
  const folder = join(root, 'tests/windows/app');
  assert.match(windows([...source, `d:\\work\\app=${onDrive(folder)}`], { cwd }).stdout, /\d\d\.\d%.*the hot line/);
  assert.match(tracepipe([...source, `D:\\work\\app=${folder}`, '--symbols', cwd], { cwd }).stdout, /\d\d\.\d%.*the hot line/);
  assert.match(runOk(stock('dotnet-trace'), ['report', 'größe.nettrace', 'topN', '--inclusive', '-n', '20'], { cwd }).stdout, /Program\.Burn/);
});

test('the requests of a web app are recorded', () => {
  const cwd = scratch();
  windows(['collect', '--requests', '-o', 'web.nettrace', '--', app(), 'web'], { cwd });
  const [route] = windowsJson(['report', 'web.nettrace', 'requests'], { cwd }).rows;
  assert.deepEqual([route.route, route.count, route.errors], ['GET /orders/{id}', 5, 0]);
  assert.ok(route.p50_ns > 80e6, `each waits for 100 ms, not ${route.p50_ns} ns`);
});

test('a child gets a trace of its own', () => {
  const cwd = scratch();
  windows(['collect', '-o', 'app.nettrace', '--', app(), 'parent'], { cwd });
  assert.match(readdirSync(cwd).join(' '), /^app\.\d+\.nettrace app\.nettrace$/);
  for (const file of readdirSync(cwd)) assert.ok(tracepipeJson(['info', file], { cwd }).complete, file);
});

test("a command gets its arguments as they were typed, and its failure is the tool's", () => {
  const cwd = scratch();
  const words = ['two words', '', 'a"b', 'ends in\\', 'C:\\plain\\', '\\"', '日本'];
  windows(['collect', '--', app(), 'write', 'words.txt', ...words], { cwd });
  assert.equal(readFileSync(join(cwd, 'words.txt'), 'utf8'), words.map((word) => `${word}\r\n`).join(''));
  const failed = tryWindows(['collect', '--', app(), 'fail'], { cwd });
  assert.equal(failed.status, 7);
  assert.match(failed.stderr, /exited with code 7[^]*it went wrong/);
  const absent = tryWindows(['collect', '--', 'absent.exe'], { cwd });
  assert.equal(absent.status, 1);
  assert.match(absent.stderr, /cannot run absent\.exe/);
});

test('a runtime that starts after the tool has gone is not left waiting', async (t) => {
  const cwd = scratch();
  t.after(() => writeFileSync(join(cwd, 'go'), ''));
  // Wine hands our standard error to every descendant, so a pipe there would stay open.
  assert.equal(tryWindows(['collect', '--', app(), 'leave', 'go', 'started.txt'], { cwd, stdio: 'ignore' }).status, 0);
  writeFileSync(join(cwd, 'go'), '');
  await until(() => existsSync(join(cwd, 'started.txt')), 'the late runtime to start');
});

test('a launched command that still runs is ended', () => {
  const cwd = scratch();
  const { stderr } = windows(['collect', '--duration', '500ms', '-o', 'app.nettrace', '--', app(), 'serve'], { cwd });
  assert.match(stderr, /Ended .*app\.exe, which was still running/);
  assert.ok(tracepipeJson(['info', 'app.nettrace'], { cwd }).complete);
});

test('a runtime dials a port of ours', async (t) => {
  const cwd = scratch();
  const port = `test-port-${process.pid}`;
  const tool = startTool(t, ['collect', '--diagnostic-port', port, '-o', 'app.nettrace'], { cwd });
  await tool.waitFor(new RegExp(`DOTNET_DiagnosticPorts=${port}\n`));
  assertPrivate(`\\\\.\\pipe\\${port}`);
  assert.match(tryWindows(['collect', '--diagnostic-port', port], { cwd }).stderr, /it is in use/);
  runOk('wine', [app(), 'write', 'words.txt'], { cwd, env: { DOTNET_DiagnosticPorts: port } });
  assert.equal(await tool.exited, 0, tool.stderr);
  assert.ok(tracepipeJson(['info', 'app.nettrace'], { cwd }).complete);
  assertPrivate(join(cwd, 'app.nettrace'));
});

test('a running process', async (t) => {
  const cwd = scratch();
  const pid = (await startReady(t, app(), ['serve'])).windowsPid;

  await t.test('is listed', () => {
    const listed = windowsJson(['ps']).rows.find((each) => each.pid === Number(pid));
    assert.deepEqual([listed.name, listed.path, listed.socket], ['app', onDrive(app()), `\\\\.\\pipe\\dotnet-diagnostic-${pid}`]);
    assert.match(listed.command_line, /app\.exe"? serve$/);
  });

  await t.test('is recorded until Ctrl+C', async () => {
    const tool = startTool(t, ['collect', '-p', pid, '-o', 'app.nettrace'], { cwd });
    await tool.waitFor(/Recording/);
    const sampled = () => tryTracepipe(['info', 'app.nettrace'], { cwd }).stdout.includes('SampleProfiler');
    await until(sampled, 'samples');
    tool.kill('SIGINT'); // which Wine turns into the console's event
    assert.equal(await tool.exited, 0, tool.stderr);
    const top = windowsJson(['report', 'app.nettrace', 'top', '--state', 'all'], { cwd });
    assert.ok(top.complete && row(top, 'Serve') && row(top, 'Idle'), JSON.stringify(top));
  });

  await t.test('is recorded until Enter, on a console with colours', async () => {
    const command = `stty cols 200; wine ${exe} collect -p ${pid} -o größe.nettrace; wine ${exe} info absent`;
    const terminal = startFor(t, 'script', ['-qec', command, '/dev/null'], { cwd, env: { TERM: 'xterm', NO_COLOR: '' } });
    await terminal.waitFor(/Recording/);
    terminal.child.stdin.write('\r');
    assert.equal(await terminal.exited, 2);
    assert.match(terminal.stdout, /Wrote.*größe\.nettrace/);
    assert.ok(terminal.stdout.includes('[31merror:'), terminal.stdout);
  });

  await t.test('shows its stacks', () => assert.match(windows(['stack', '-p', pid]).stdout, /idler[^]*App\.Program\.Idle/));

  await t.test('lists its events', () => {
    const { stdout } = windows(['events', '--diagnostic-port', `dotnet-diagnostic-${pid},connect`, '--providers', 'Test-Windows', '-n', '3']);
    assert.match(stdout, /Tick.*größe 日本/);
  });

  await t.test('gives its counters', async () => {
    const tool = startTool(t, ['counters', 'collect', '-p', pid, '--format', 'json', '-o', 'counters.json'], { cwd });
    const text = () => (existsSync(join(cwd, 'counters.json')) ? readFileSync(join(cwd, 'counters.json'), 'utf8') : '');
    await until(() => text().includes('dotnet.assembly.count'), 'a counter');
    tool.kill('SIGINT');
    assert.equal(await tool.exited, 0, tool.stderr);
    assert.ok(JSON.parse(text()).Events.find((each) => each.name.startsWith('dotnet.assembly.count')).value > 5);
  });

  await t.test('serves its counters', async () => {
    const tool = startTool(t, ['counters', 'serve', '-p', pid, '--listen', '127.0.0.1:0']);
    const [url] = await tool.waitFor(/http:\S+metrics/);
    await until(async () => /^dotnet_assembly_count\S* \d+/m.test(await (await fetch(url)).text()), 'a counter');
    tool.kill('SIGINT');
    assert.equal(await tool.exited, 0, tool.stderr);
  });

  await t.test('gives its heap', () => {
    windows(['heap', 'collect', '-p', pid, '-o', 'app.gcdump'], { cwd });
    const heap = windowsJson(['heap', 'report', 'app.gcdump', '-n', '1000'], { cwd });
    assert.deepEqual([heap.complete, heap.rows.find((each) => each.type === 'App.Marker').count], [true, 1234]);
  });

  await t.test('is watched, in chunks and with an incident', async () => {
    const flags = ['--dir', 'watched', '--chunk', '1s', '--when', 'counter:dotnet.assembly.count>1', '--after', '1s'];
    const tool = startTool(t, ['watch', '-p', pid, ...flags], { cwd });
    const written = () => (existsSync(join(cwd, 'watched')) ? readdirSync(join(cwd, 'watched'), { recursive: true }) : []);
    await until(() => written().some((file) => /^incidents.*\.html$/.test(file)), "an incident's page");
    assert.match(tryWindows(['watch', '-p', pid, ...flags], { cwd }).stderr, /another `tracepipe watch`/);
    tool.kill('SIGINT');
    assert.equal(await tool.exited, 0, tool.stderr);
    assert.ok(row(windowsJson(['report', 'watched\\chunks', 'top', '--state', 'all'], { cwd }), 'Serve'));
  });

  await t.test('is examined', () => {
    const { stdout } = windows(['doctor', '-p', pid, '--symbols', dirname(app())]);
    assert.match(stdout, /answers: version 10\..* on Windows x64/);
    assert.match(stdout, /source lines for app/);
  });
});

test('a process with diagnostics off gets the reason', async (t) => {
  const { windowsPid } = await startReady(t, app(), ['serve'], { env: { DOTNET_EnableDiagnostics: '0' } });
  const { status, stderr } = tryWindows(['stack', '-p', windowsPid]);
  assert.equal(status, 1);
  assert.match(stderr, /started with DOTNET_EnableDiagnostics=0/);
});
