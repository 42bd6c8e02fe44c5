// How route carries bytes. tests/blazor has the real runtime and the stock tools.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import test from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../support/page.mjs';
import { binary, scratch, startFor } from '../support/tool.mjs';
import { dial, frameOf, send, upgrade } from './socket.mjs';

const STOP_TRACING = Buffer.concat([Buffer.from('DOTNET_IPC_V1\0'), Buffer.of(28, 0, 2, 1, 0, 0), randomBytes(8)]);

function collectTracing(provider) {
  const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);
  const [bufferMb, nettrace, count, keywords, level, noArguments] = [1, 1, 1, [0, 0], 4, 0];
  const command = Buffer.concat([
    Buffer.from('DOTNET_IPC_V1\0'), Buffer.of(0, 0, 2, 2, 0, 0),
    words(bufferMb, nettrace, count, ...keywords, level, provider.length + 1),
    Buffer.from(`${provider}\0`, 'utf16le'), words(noArguments),
  ]);
  command.writeUInt16LE(command.length, 14);
  return command;
}

async function startRoute(t, ...args) {
  const folder = scratch();
  const path = join(folder, 'port');
  const route = await listen(t, ['route', 'server-websocket', '-ipcs', path, ...args], { env: { TMPDIR: folder } });
  return { route, folder, path };
}

function ask(path) {
  const tool = connect(path).on('error', () => tool.destroy());
  tool.write(STOP_TRACING);
  return tool;
}

async function expectCommand(page) {
  const [frame] = await once(page, 'data');
  assert.deepEqual(frame, frameOf(STOP_TRACING));
}

test('a command written in pieces reaches the page as one message', async (t) => {
  const { route, path } = await startRoute(t);
  const page = await dial(route, 1);
  const tool = connect(path);
  for (const piece of [[0, 7], [7, 22], [22]]) {
    await sleep(30);
    tool.write(STOP_TRACING.subarray(...piece));
  }
  await expectCommand(page);
});

test('the remedy for a runaway sampler comes once a tool asks for samples', async (t) => {
  const { route, path } = await startRoute(t);
  const stopping = ask(path);
  await expectCommand(await dial(route, 1));
  stopping.destroy();
  await route.waitFor(/Routing to page 1/);
  assert.doesNotMatch(route.stderr, /Cross-Origin/);

  connect(path).on('error', () => {}).write(collectTracing('Microsoft-DotNETCore-SampleProfiler'));
  await dial(route, 1);
  await route.waitFor(/Cross-Origin-Opener-Policy/);
});

test('a slow tool gets every byte of a page that has closed meanwhile', async (t) => {
  const { route, path } = await startRoute(t);
  const tool = ask(path);
  const page = await dial(route, 1);
  await expectCommand(page);
  const trace = randomBytes(24 << 20);
  send(page, trace);
  page.end();
  await sleep(500);
  assert.ok(Buffer.concat(await tool.toArray()).equals(trace));
});

test('tools stay with their page, and get the newest once it is free', async (t) => {
  const { route, path } = await startRoute(t);
  const tracing = await dial(route, 1);
  const tool = ask(path);
  await expectCommand(tracing);

  const newer = await dial(route, 2);
  const second = ask(path);
  await sleep(100);
  await expectCommand(await dial(route, 1));

  tool.destroy();
  second.destroy();
  await route.waitFor(/Routing to page 2/);
  ask(path);
  await expectCommand(newer);
});

test('a peer that speaks another protocol is dropped at either end', async (t) => {
  const { route, path } = await startRoute(t);
  const { socket } = await upgrade(route);
  send(socket, Buffer.alloc(100));
  await once(socket.resume(), 'close');
  await connect(path).end(Buffer.alloc(20)).toArray();

  ask(path);
  await expectCommand(await dial(route, 1));
});

test('both socket names are there until it is stopped', async (t) => {
  const { route, folder } = await startRoute(t);
  const names = readdirSync(folder).join(' ');
  assert.match(names, new RegExp(`dotnet-diagnostic-${route.pid}-\\d+-socket`));
  assert.match(names, new RegExp(`dotnet-diagnostic-dsrouter-${route.pid}-\\d+-socket`));
  (await dial(route, 1)).resume();
  await route.waitFor(/Routing to page 1/);
  route.kill('SIGTERM');
  assert.equal(await route.exited, 0);
  assert.deepEqual(readdirSync(folder), []);
});

test('--block-signals keeps it routing through SIGINT and SIGQUIT', async (t) => {
  const { route } = await startRoute(t, '--block-signals', 'SIGINT;SIGQUIT');
  route.kill('SIGINT');
  route.kill('SIGQUIT');
  (await dial(route, 1)).resume();
  await route.waitFor(/Routing to page 1/);
  route.kill('SIGTERM');
  assert.equal(await route.exited, 0);
});

test('what is behind the router is called browser', async (t) => {
  const { route } = await startRoute(t);
  const job = startFor(t, binary, ['counters', 'collect', '-o', '-', '-p', `${route.pid}`]);
  assert.equal((await job.waitFor(/the counters of (\S+) /))[1], 'browser');
});

test('--runtime-timeout ends the wait for a page', async (t) => {
  const { route, path } = await startRoute(t, '-rt', '1');
  ask(path);
  assert.equal(await route.exited, 1);
  assert.match(route.stderr, /no page connected/);
});
