// The diagnostic server, with the requests and the faults that the stock tools cannot produce.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { judge } from '../support/judge.mjs';
import { preset, project, root, runOk, scratch, tracepipeJson, until } from '../support/tool.mjs';
import { attach, call, collect, launch, launchSubject, message, open, readAll, recording, subject, text, u32 } from './support.mjs';

const [BAD_ENCODING, UNKNOWN_COMMAND, UNKNOWN_MAGIC] = [0x80131384, 0x80131385, 0x80131386];
const [NOT_SUPPORTED, INVALID_ARGUMENT] = [0x80131515, 0x80070057];
const PROCESS_INFO = message(0x0400);

function saved(bytes) {
  const file = join(scratch(), 'trace.nettrace');
  writeFileSync(file, bytes);
  return file;
}

const descriptors = (job) => readdirSync(`/proc/${job.pid}/fd`).length;
const kibibytes = (job, key) => Number(new RegExp(`${key}:\\s+(\\d+)`).exec(readFileSync(`/proc/${job.pid}/status`, 'utf8'))[1]);

test('all six ways to collect, at once', async (t) => {
  const job = await launchSubject(t, ['ticker', 1]);
  assert.equal(statSync(job.socket).mode & 0o777, 0o600);
  const requests = [...[1, 2, 3, 4, 5, 6].map((version) => collect(version)), collect(5, { ids: [1] })];
  const sessions = await Promise.all(requests.map((request) => attach(job.socket, request)));
  await until(() => sessions.slice(0, 6).every(({ socket }) => socket.bytesRead > 3000), 'events');
  const files = await Promise.all(sessions.map(async (session) => saved(await session.stop())));
  assert.deepEqual(judge('count', ...files).map((count) => [count.complete, count.by_type['Test/1'] > 0]),
    [...Array(6).fill([true, true]), [true, false]]);
  assert.equal(await job.finish(), 0);
  assert.deepEqual(readdirSync(job.folder), []);
});

test('the process commands, and errors for the rest', async (t) => {
  const job = await launchSubject(t, ['jit', 0], { MARK: 'Zoë', TRACEPIPE_PerfMapJitDumpPath: scratch() });
  for (const [command, pidAt] of [[0x0400, 0], [0x0404, 0], [0x0408, 4]]) {
    const { payload } = await call(job.socket, message(command));
    assert.equal(payload.readBigUInt64LE(pidAt), BigInt(job.pid));
    assert.ok(payload.includes(text(`${subject()} jit 0`)) && payload.includes(text('Linux')));
  }
  const environment = await call(job.socket, message(0x0402));
  assert.equal(environment.payload.readUInt32LE(0), environment.rest.length);
  assert.ok(environment.rest.includes(text('MARK=Zoë')));

  for (const [request, error] of [
    [message(0x0101), UNKNOWN_COMMAND],
    [message(0x0403, text('A'), text('B')), UNKNOWN_COMMAND],
    [Buffer.alloc(20, 'x'), UNKNOWN_MAGIC],
    [message(0x0201), BAD_ENCODING],
    [message(0x0203, u32(1), u32(1), Buffer.of(1), u32(0xffffffff)), BAD_ENCODING],
    [collect(2, { format: 0 }), NOT_SUPPORTED],
    [collect(5, { type: 1 }), NOT_SUPPORTED],
    [collect(2, { megabytes: 0 }), BAD_ENCODING],
    [message(0x0405, u32(9)), INVALID_ARGUMENT],
  ]) assert.equal((await call(job.socket, request)).error, error);
});

test('the perf map can be turned on and off', async (t) => {
  const folder = scratch();
  const job = await launchSubject(t, ['jit', 0], { TRACEPIPE_PerfMapJitDumpPath: folder });
  const before = descriptors(job);
  assert.equal((await call(job.socket, message(0x0405, u32(3)))).error, 0);
  assert.match(readFileSync(join(folder, `perf-${job.pid}.map`), 'utf8'), /^[0-9a-f]+000 (d|10) Script\.countdown\n$/);
  assert.equal((await call(job.socket, message(0x0406))).error, 0);
  assert.equal(descriptors(job), before);
});

test('silent, slow and vanished clients hold up neither the program nor other clients', async (t) => {
  const job = await launchSubject(t, ['ticker', 5000]);
  const before = descriptors(job);
  const silent = [];
  for (let count = 0; count < 80; count++) silent.push((await open(job.socket)).on('error', () => {}).resume());
  silent.at(-1).write(PROCESS_INFO.subarray(0, 7));
  (await attach(job.socket, collect(2))).socket.destroy();
  const slow = await attach(job.socket, collect(2));
  const deaf = await attach(job.socket, collect(2));
  slow.socket.pause();
  deaf.socket.pause();

  const healthy = await attach(job.socket, collect(2));
  await until(() => healthy.socket.bytesRead > 3e6, 'events for the healthy client');
  await healthy.stop();
  const halves = await open(job.socket);
  halves.write(PROCESS_INFO.subarray(0, 9));
  await sleep(50);
  halves.write(PROCESS_INFO.subarray(9));
  assert.equal((await readAll(halves)).readBigUInt64LE(20), BigInt(job.pid));

  slow.socket.resume();
  const info = tracepipeJson(['info', saved(await slow.stop())]);
  assert.ok(info.complete && info.lost > 0);
  silent.forEach((socket) => socket.destroy());
  await until(() => descriptors(job) === before + 1, 'all but the deaf client to be dropped');
  assert.equal(await job.finish(), 0);
  deaf.socket.destroy();
});

test('a FIFO that nobody reads, as the output file, holds up neither clients nor the exit', async (t) => {
  const fifo = join(scratch(), 'fifo');
  runOk('mkfifo', [fifo]);
  assert.equal(runOk(subject(), ['flood', '1', '1'], { env: recording(fifo, 'Test') }).stderr, '');
  const deaf = openSync(fifo, 'r+');
  t.after(() => closeSync(deaf));
  const job = await launchSubject(t, ['ticker', 5000], recording(fifo, 'Test', { EventPipeCircularMB: 1 }));
  const healthy = await attach(job.socket, collect(2));
  await until(() => healthy.socket.bytesRead > 3e6, 'more events than the FIFO holds');
  assert.ok(tracepipeJson(['info', saved(await healthy.stop())]).complete);
  assert.equal(await job.finish(), 0);
});

const FLOOD = 2e6;

/** Starts a flood towards a client that asked writers to wait, and that does not read yet. */
async function floodBlockingClient(t) {
  const port = join(scratch(), 'port');
  const job = launch(t, subject(), ['flood', 1, FLOOD], { TRACEPIPE_DiagnosticPorts: `${port},listen` });
  await until(() => existsSync(port), 'the port');
  const client = await attach(port, collect(6, { blocks: 1 }));
  t.after(() => client.socket.destroy());
  client.socket.pause();
  await call(port, message(0x0401));
  return { job, client };
}

test('a client that asked writers to wait loses nothing by reading late', async (t) => {
  const { job, client } = await floodBlockingClient(t);
  await sleep(200);
  client.socket.resume();
  const { lost, event_types } = tracepipeJson(['info', saved(await client.trace)]);
  assert.deepEqual([lost, event_types.find(({ provider }) => provider === 'Test').count], [0, FLOOD]);
  assert.equal(await job.exited, 0);
});

test('one that never reads holds them only for a while', async (t) => {
  const { job } = await floodBlockingClient(t);
  assert.equal(await job.exited, 0);
});

test('1,000 attaches leak nothing', async (t) => {
  const job = await launchSubject(t, ['ticker', 1]);
  const cycle = async (count) => {
    for (let round = 0; round < count; round++) {
      const session = await attach(job.socket, collect(2, { megabytes: 256 }));
      assert.equal((await session.stop()).toString('latin1', 0, 8), 'Nettrace');
    }
    await call(job.socket, PROCESS_INFO); // by its reply the last session has been released
    return { descriptors: descriptors(job), resident: kibibytes(job, 'RssAnon'), mapped: kibibytes(job, 'VmSize') };
  };
  const [warm, after] = [await cycle(100), await cycle(900)];
  assert.equal(after.descriptors, warm.descriptors);
  assert.ok(after.resident - warm.resident < 200 && after.mapped - warm.mapped < 1000, JSON.stringify([warm, after]));
});

test('a reverse port advertises, holds the start until it is resumed, and dials again', async (t) => {
  const path = join(scratch(), 'port');
  const job = launch(t, subject(), ['ticker', 0], { TRACEPIPE_DiagnosticPorts: path });
  await until(() => existsSync(job.socket), 'the program to start');
  const waiting = [];
  const server = createServer((socket) => waiting.push(socket)).listen(path);
  t.after(() => server.close());
  const cookies = new Set();
  async function next() {
    const socket = await until(() => waiting.shift(), 'a connection');
    const [advertise] = await once(socket, 'data');
    assert.deepEqual([advertise.toString('latin1', 0, 8), advertise.readBigUInt64LE(24)], ['ADVR_V1\0', BigInt(job.pid)]);
    cookies.add(advertise.toString('hex', 8, 24));
    return socket;
  }
  (await next()).destroy();
  const session = await next();
  const trace = readAll(session);
  session.write(collect(2));
  const resume = await next();
  assert.equal(job.stdout, '');
  resume.write(message(0x0401));
  await job.waitFor(/ready/);
  assert.equal(await job.finish(), 0);
  assert.equal(cookies.size, 1);
  assert.equal(judge('count', saved((await trace).subarray(28)))[0].by_type['Test/1'], 1);
});

test('settings inherited under DOTNET_ never overwrite a file or hang the start', async (t) => {
  const folder = scratch();
  writeFileSync(join(folder, 'parent.nettrace'), 'precious');
  const job = await launchSubject(t, ['ticker', 0], {
    DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: join(folder, 'parent.nettrace'), DOTNET_EventPipeConfig: 'Test:0x1:4',
    DOTNET_DiagnosticPorts: join(folder, 'nobody'),
  });
  assert.equal(await job.finish(), 0);
  assert.equal(readFileSync(join(folder, 'parent.nettrace'), 'utf8'), 'precious');
  assert.ok(tracepipeJson(['info', join(folder, `parent.${job.pid}.nettrace`)]).complete);
});

test('TRACEPIPE_ wins over DOTNET_, and a socket that cannot be opened is no error', async (t) => {
  const off = await launchSubject(t, ['ticker', 0], { DOTNET_EnableDiagnostics: '0' });
  const on = await launchSubject(t, ['ticker', 0], { DOTNET_EnableDiagnostics: '0', TRACEPIPE_EnableDiagnostics: '1' });
  assert.deepEqual([existsSync(off.socket), existsSync(on.socket)], [false, true]);
  const env = { ...recording('/no/such/file', 'Test'), TMPDIR: '/no/such/folder' };
  assert.equal(runOk(subject(), ['flood', '1', '1'], { env }).stderr, '');
});

test("beside real .NET, its socket and its file stay .NET's", async (t) => {
  const folder = scratch();
  const library = join(preset('release', 'tracepipe_shared'), 'libtracepipe.so');
  const job = launch(t, 'dotnet', [join(project('tests/library/host'), 'host.dll'), library], {
    DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: join(folder, 'app.nettrace'), DOTNET_EventPipeConfig: 'Nothing:0:0',
  });
  await job.waitFor(/ready/);
  const sockets = readdirSync(job.folder).filter((name) => name.endsWith('-socket')).sort();
  assert.equal(sockets.length, 2);
  assert.match(sockets[0], new RegExp(`^dotnet-diagnostic-${job.pid}-[1-9]`));
  assert.equal(sockets[1], `tracepipe-diagnostic-${job.pid}-0-socket`);
  assert.equal((await call(join(job.folder, sockets[1]), PROCESS_INFO)).error, 0);
  assert.equal(await job.finish(), 0);
  const files = ['app.nettrace', `app.${job.pid}.nettrace`].map((name) => join(folder, name));
  assert.deepEqual(judge('count', ...files).map((count) => [count.complete, count.events > 100]), [[true, true], [true, false]]);
});

test('.NET that starts after the library still gets its file to itself', async (t) => {
  const folder = scratch();
  const library = join(preset('release', 'tracepipe_shared'), 'libtracepipe.so');
  const early = join(folder, 'early.so');
  runOk('cc', ['-shared', '-fPIC', '-Iinclude', '-o', early, 'tests/library/programs/early.c', library], { cwd: root });
  const job = launch(t, 'dotnet', [join(project('tests/library/host'), 'host.dll'), library], {
    LD_PRELOAD: `${library} ${early}`,
    DOTNET_EnableEventPipe: '1', DOTNET_EventPipeOutputPath: join(folder, 'app.nettrace'), DOTNET_EventPipeConfig: 'Early:0:5',
  });
  await job.waitFor(/ready/);
  assert.equal(await job.finish(), 0);
  const files = ['app.nettrace', `app.${job.pid}.nettrace`].map((name) => join(folder, name));
  assert.deepEqual(judge('count', ...files).map((count) => count.complete), [true, true]);
  const isOurs = (file) => readFileSync(file).includes(Buffer.from('heartbeat', 'utf16le'));
  assert.deepEqual(files.map(isOurs), [false, true]);
});
