// The traced programs of this suite, and a client that speaks the protocol byte by byte.
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { project, runOk, scratch, startFor } from '../support/tool.mjs';

let built;
export const subject = () => (built ??= join(project('tests/library/programs'), 'subject'));

/** The settings for a session that writes `file`. */
export const recording = (file, providers, more = {}) => ({
  TRACEPIPE_EnableEventPipe: '1', TRACEPIPE_EventPipeOutputPath: file, TRACEPIPE_EventPipeConfig: providers,
  ...Object.fromEntries(Object.entries(more).map(([name, value]) => [`TRACEPIPE_${name}`, String(value)])),
});

/** Runs a mode of the subject to its end under a session, and gives the trace and the output. */
export function record(args, providers, more) {
  const file = join(scratch(), 'trace.nettrace');
  const { stdout, stderr } = runOk(subject(), args.map(String), { env: recording(file, providers, more) });
  return { file, stdout, stderr };
}

/** Starts a program with a folder of its own for sockets. `job.env` lets tools find it. */
export function launch(t, command, args, env = {}) {
  const folder = env.TMPDIR ?? scratch();
  const job = startFor(t, command, args.map(String), { env: { ...env, TMPDIR: folder } });
  return Object.assign(job, {
    folder,
    env: { TMPDIR: folder },
    socket: join(folder, `dotnet-diagnostic-${job.pid}-0-socket`),
    finish: () => (job.child.stdin.end(), job.exited),
  });
}

/** The same for a mode of the subject, once it is ready. */
export async function launchSubject(t, args, env) {
  const job = launch(t, subject(), args, env);
  await job.waitFor(/ready/);
  return job;
}

export const u8 = (value) => Buffer.of(value);
export const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
export const u64 = (value) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
export const text = (value) => Buffer.concat([u32(value.length + 1), Buffer.from(`${value}\0`, 'utf16le')]);

export function message(command, ...parts) {
  const payload = Buffer.concat(parts);
  const header = Buffer.alloc(20);
  header.write('DOTNET_IPC_V1');
  header.writeUInt16LE(20 + payload.length, 14);
  header.writeUInt16BE(command, 16);
  return Buffer.concat([header, payload]);
}

/** CollectTracing of a version from 1 to 6, for the provider "Test". */
export function collect(version, { megabytes = 1, format = 1, ids = [], type = 0, blocks = 0 } = {}) {
  const since = (first, ...parts) => (version >= first ? parts : []);
  const rundown = version >= 4 ? [u64(0x80020139)] : since(2, u8(1));
  return message(0x0201 + version, ...since(5, u32(type)), u32(megabytes), u32(format), ...rundown, ...since(3, u8(1)),
    u32(1), u64(0xff), u32(5), text('Test'), u32(0), ...since(5, u8(0), u32(ids.length), ...ids.map(u32)), ...since(6, u32(blocks)));
}

export async function open(path) {
  const socket = connect(path);
  await once(socket, 'connect');
  return socket;
}

/** Everything up to the end of a connection. */
export const readAll = (socket) => new Promise((resolve) => {
  const chunks = [];
  socket.on('data', (chunk) => chunks.push(chunk)).on('error', () => {}).on('close', () => resolve(Buffer.concat(chunks)));
});

/** Sends one message, and gives the reply's payload and what follows it. */
export async function call(path, bytes) {
  const socket = await open(path);
  socket.write(bytes);
  const reply = await readAll(socket);
  const size = reply.readUInt16LE(14);
  return { error: reply[17] === 0xff ? reply.readUInt32LE(20) : 0, payload: reply.subarray(20, size), rest: reply.subarray(size) };
}

/** Starts a session. `stop()` gives its trace, and so does `trace` once the session ends by itself. */
export async function attach(path, request) {
  const socket = await open(path);
  const all = readAll(socket);
  socket.write(request);
  const [first] = await once(socket, 'data');
  const trace = all.then((bytes) => bytes.subarray(28));
  return {
    socket,
    trace,
    async stop() {
      await call(path, message(0x0201, first.subarray(20, 28)));
      return trace;
    },
  };
}
