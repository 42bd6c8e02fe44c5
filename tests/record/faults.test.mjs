// Answers that no runtime at hand gives, from a stand-in on a socket of our own.
import assert from 'node:assert/strict';
import { createServer } from 'node:net';
import { join } from 'node:path';
import test from 'node:test';
import { binary, scratch } from '../support/tool.mjs';
import { background, newTrace } from './support.mjs';

const [OK, ERROR] = [0x00, 0xff];
const UNKNOWN_COMMAND = 0x80131385;

function reply(id, number) {
  const bytes = Buffer.alloc(28);
  bytes.write('DOTNET_IPC_V1');
  bytes.set([bytes.length, 0, 0xff, id], 14);
  bytes.writeUInt32LE(number, 20);
  return bytes;
}

/** Runs `collect` against `answer(command)`, and returns the job with the commands that it sent. */
async function collectFrom(t, answer) {
  const path = join(scratch(), 'socket');
  const commands = [];
  const server = createServer((socket) => socket.on('error', () => {}).once('data', (bytes) => {
    commands.push(bytes.readUInt16BE(16));
    socket.end(answer(commands.at(-1)));
  }));
  await new Promise((resolve) => server.listen(path, resolve));
  t.after(() => server.close());
  const job = background(t, [binary, 'collect', '--dport', `${path},connect`, '--providers', 'A', '--rundown:false', '-o', newTrace()]);
  return { status: await job.exited, stderr: job.stderr, commands };
}

test('every CollectTracing is tried, newest first', async (t) => {
  const { status, stderr, commands } = await collectFrom(t, () => reply(ERROR, UNKNOWN_COMMAND));
  assert.deepEqual(commands.filter((command) => command >> 8 === 2), [0x207, 0x206, 0x205, 0x204, 0x203, 0x202]);
  assert.equal(status, 1);
  assert.match(stderr, /the command is unknown \(0x80131385\)/);
});

test('a socket that speaks another protocol is named as such', async (t) => {
  const { status, stderr } = await collectFrom(t, () => 'HTTP/1.1 400 Bad Request\r\n\r\n');
  assert.equal(status, 1);
  assert.match(stderr, /not in the \.NET diagnostics protocol/);
});

for (const [name, stream] of [['is no trace', 'this is not a trace at all, whatever else it may be'], ['never begins', '']]) {
  test(`a stream that ${name} is a failed recording`, async (t) => {
    const { status, stderr } = await collectFrom(t, (command) =>
      command >> 8 === 2 ? Buffer.concat([reply(OK, 1), Buffer.from(stream)]) : reply(ERROR, UNKNOWN_COMMAND));
    assert.equal(status, 2, stderr);
    assert.doesNotMatch(stderr, /Wrote|Next/);
  });
}
