// Where the bytes come from: pipes, sockets and compressed files; and what happens to bad ones.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join as joinPath } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { listEvents } from '../support/events.mjs';
import { binary, run, runOk, scratch, start, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { fields6, join, Trace4, Trace6, Type, u16, u32, u64, utf16, utf8 } from './encode.mjs';
import { busyTrace, first, save, simple, withFields } from './traces.mjs';

const { trace } = busyTrace(7);
const bytes = trace.end();
const plain = save(bytes, 'app.nettrace');
const listing = tracepipe(['events', plain, '--json']).stdout;

/** What a shell command writes, given the trace as $1 and another file as $2. */
function made(command) {
  const out = joinPath(scratch(), 'out.zip');
  runOk('bash', ['-o', 'pipefail', '-c', command, out, plain, save('notes '.repeat(50), 'notes.txt')]);
  return readFileSync(out);
}

const COMPRESSED = {
  gzip: gzipSync(bytes),
  'gzip in two members': join(gzipSync(bytes.subarray(0, 500)), gzipSync(bytes.subarray(500))),
  zstd: made('zstd -qc "$1" >"$0"'),
  'zstd in two frames': made('{ head -c 500 "$1" | zstd -q; tail -c +501 "$1" | zstd -q; } >"$0"'),
  zip: made('zip -qj "$0" "$2" "$1"'),
  'zip, stored': made('zip -qj0 "$0" "$2" "$1"'),
  'zip, streamed': made('zip -qj - "$2" "$1" | cat >"$0"'),
  'zip with 64-bit sizes': made('zip -qj -fz "$0" "$2" "$1"'),
  'zip with 64-bit sizes, stored': made('zip -qj0 -fz "$0" "$2" "$1"'),
};

for (const [kind, packed] of Object.entries(COMPRESSED)) {
  test(`${kind}: recognised by content, in a file or a pipe, and salvaged when cut`, () => {
    assert.equal(tracepipe(['events', save(packed), '--json', '--strict']).stdout, listing);
    const info = tracepipeJson(['info', '-'], { input: packed });
    assert.deepEqual([info.compression, info.complete, info.bytes], [kind.split(/[ ,]/)[0], true, bytes.length]);
    const cut = tryTracepipe(['info', '-', '--strict'], { input: packed.subarray(0, packed.length - 400) });
    assert.equal(cut.status, 2);
    assert.match(cut.stderr, /cut short in the \w+ data at offset \d+/);
  });
}

test('a cut gzip file keeps its first events', () => {
  const info = tracepipeJson(['info', save(COMPRESSED.gzip.subarray(0, COMPRESSED.gzip.length >> 1))]);
  assert.ok(!info.complete && info.events > 10 && info.events < trace.eventEnds.length);
});

function flipped(original, offset) {
  const copy = Buffer.from(original);
  copy[offset] ^= 0x55;
  return copy;
}

test('a wrong checksum is damage, even after a whole trace', () => {
  const stored = COMPRESSED['zip, stored'];
  for (const packed of [flipped(COMPRESSED.gzip, COMPRESSED.gzip.length - 6), flipped(stored, stored.indexOf('x\0y\0'))]) {
    assert.match(tracepipeJson(['info', save(packed)]).damage, /check/);
  }
});

test('a named pipe and a socket', async (t) => {
  assert.equal(runOk('bash', ['-c', '"$0" events <(cat "$1") --json', binary, plain]).stdout, listing);
  const path = joinPath(scratch(), 'socket');
  const server = createServer((connection) => connection.end(bytes)).listen(path);
  t.after(() => server.close());
  const job = start(binary, ['events', path, '--json']);
  assert.deepEqual([await job.exited, job.stdout], [0, listing]);
});

/** Runs the tool with 768 MiB of address space and 20 s of CPU time. */
const capped = (...args) => run('sh', ['-c', 'ulimit -v 786432; ulimit -t 20; exec "$0" "$@"', binary, ...args]);

/** Ends `trace` after a block with the given content. */
function withBlock(trace, kind, ...content) {
  trace.block(kind, content);
  return trace.end();
}

const repeated = (times, ...parts) => Buffer.alloc(join(parts).length * times, join(parts));
const nested = (depth) => (depth === 0 ? Type.u8 : [Type.object, fields6({ inner: nested(depth - 1) })]);
const header6 = new Trace6().bytes();
const header4 = new Trace4().bytes();
const block6 = (kind, content) => join(u32(Trace6.KINDS.indexOf(kind) * 2 ** 24 + content.length), content);
const numbered = (count, row) => Buffer.concat(Array.from({ length: count }, (_, i) => row(i + 1)));
const varuint3 = (n) => [(n & 0x7f) | 0x80, ((n >> 7) & 0x7f) | 0x80, n >> 14];

const REFUSED = {
  'an empty file': [() => Buffer.alloc(0), /empty.* offset 0/],
  'one byte': [() => Buffer.from('x'), /not a trace.* offset 0/],
  'a foreign file': [() => Buffer.from('<!doctype html><title>404</title>'), /not a trace.* offset 0.*Name a \.nettrace/],
  'a foreign file in gzip': [() => gzipSync('hello, world'), /not a trace/],
  'a zip without a trace': [() => made('zip -qj "$0" "$2"'), /not a trace: no member/],
  'an encrypted zip': [() => made('zip -qj -P secret "$0" "$1"'), /encrypted/],
  'half a header': [() => header6.subarray(0, 40), /cut short at offset 40/],
  'a later version': [() => join(header6.subarray(0, 12), u32(7), header6.subarray(16)), /unsupported NetTrace version 7 at offset 12/],
  'an odd pointer size': [() => new Trace6({ pointerSize: 3 }).end(), /pointers of 3 bytes at offset 24/],
  'a clock that stands still': [() => join(header6.subarray(0, 48), u64(0), header6.subarray(56)), /no frequency/],
  'an undefined event type': [() => simple().events([first({ type: 9 })]).end(), /undefined type 9 at offset \d+/],
  'an undefined thread': [() => simple().events([first({ thread: 9 })]).end(), /undefined thread 9/],
  'undefined labels': [() => simple().events([first({ labels: 9 })]).end(), /undefined labels 9/],
  'a payload longer than its block': [() => withBlock(simple(), 'events', u16(20), u16(1), u64(0), u64(0), 0x80, 0, 99), /overruns its block/],
  'more stacks than their block holds': [() => withBlock(simple(), 'stacks', u32(1), u32(-1)), /malformed stack/],
  'more threads than a sequence point holds': [() => withBlock(new Trace4(), 'point', u64(0), u32(-1)), /malformed sequence point/],
  'a block of 4 GB': [() => join(header4, 5, 5, 1, u32(2), u32(2), u32(10), Buffer.from('EventBlock'), 6, u32(-1), u64(0)), /over the limit of 16 MiB/],
  'fields nested too deeply': [() => simple({ fields: { deep: nested(33) } }).end(), /deeper than the limit of 32/],
  'a stack too deep': [() => withBlock(simple(), 'stacks', u32(1), u32(1), u32(8 * 70_000), Buffer.alloc(8 * 70_000)), /limit of 65536 frames/],
  'too many labels': [() => simple().labels(1, [Array(1025).fill([6, utf8(''), 0])]).end(), /limit of 1024/],
  'too many stacks': [() => join(header6, block6('stacks', join(u32(1), u32(4e6), Buffer.alloc(16e6)))), /limit of 256 MiB/],
  'too many threads': [() => join(header6, block6('threads', numbered(500_001, (n) => Buffer.of(3, 0, ...varuint3(n))))), /limit of 500000/],
  'too many event types': [
    () => join(header6, block6('metadata', join(u16(0), numbered(250_001, (n) => Buffer.of(10, 0, ...varuint3(n), 0, 1, 0, 0, 0, 0, 0))))),
    /limit of 250000/,
  ],
  'a gzip bomb': [() => join(gzipSync(header6), repeated(2000, gzipSync(block6('future', Buffer.alloc(8 << 20))))), /decompressed size over the limit/],
  'a zstd bomb': [() => made('{ head -c 20 "$1"; printf "\\377\\377\\377\\1"; head -c 300M /dev/zero; } | zstd -q >"$0"'), /offset \d+/],
  'a zip bomb': [() => made('head -c 300M /dev/zero | zip -q | cat >"$0"'), /decompressed size over the limit/],
};

for (const [what, [make, message]] of Object.entries(REFUSED)) {
  test(`refuses ${what}`, () => {
    const file = save(make());
    const { status, stdout, stderr } = capped('info', file);
    assert.deepEqual([status, stdout], [2, ''], stderr);
    assert.ok(stderr.includes(file));
    assert.match(stderr, message);
  });
}

test('a missing file and a folder', () => {
  assert.match(tryTracepipe(['info', '/no/such.nettrace']).stderr, /such.nettrace: cannot open it: No such file/);
  assert.match(tryTracepipe(['info', scratch()]).stderr, /is a folder, and `info` describes one file/);
});

test('damage keeps the events before it, and names its offset', () => {
  const good = new Trace4().metadata(1).events([first()]);
  const file = save(join(good.bytes(), Buffer.alloc(4096)));
  const info = tracepipeJson(['info', file]);
  assert.deepEqual([info.events, info.complete, info.damage], [1, false, `no block starts at offset ${good.size}`]);
  assert.equal(tryTracepipe(['info', file, '--strict']).status, 2);
});

test('what follows the end of a trace is not passed over', () => {
  assert.equal(tracepipeJson(['info', save(join(bytes, bytes))]).damage, `data after the end of the trace at offset ${bytes.length}`);
  assert.match(tracepipeJson(['info', save(join(bytes, Buffer.from('unfinished')))]).damage, /did not finish/);
});

test('a stack that the trace lacks is counted', () => {
  assert.equal(tracepipeJson(['info', save(simple().events([first({ stack: 5 })]).end())]).missing_stacks, 1);
});

test('a payload that does not fit its fields shows as bytes', () => {
  const shown = (table) => listEvents(save(withFields(table))).map((event) => [event.fields, event.undecoded])[0];
  assert.deepEqual(shown({ a: [Type.u8, [1, 0xab]] }), [{ a: 1 }, 'ab']);
  assert.deepEqual(shown({ a: [Type.u8, 1], b: [Type.string, u16(0x41)] }), [{ a: 1 }, '4100']);
  assert.deepEqual(shown({ a: [[Type.array, Type.string], [u16(60_000), utf16('x')]] }), [{ a: ['x'] }, '']);
  assert.deepEqual(shown({ a: [[Type.dataLoc, Type.u8], [u16(200), u16(1)]] }), [{}, 'c8000100']);
  assert.deepEqual(shown({ future: [99, [1, 2]] }), [{}, '0102']);
});

test('arrays of nothing end quickly', () => {
  const huge = (type) => [Type.fixedArray, type, u16(65535)];
  const { status, stdout } = capped('events', save(withFields({ a: [huge(huge(huge([Type.object, fields6({})]))), []] })), '--json');
  assert.deepEqual([status, JSON.parse(stdout).undecoded], [0, '']);
});
