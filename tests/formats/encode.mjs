// @ts-nocheck: a benchmark imports this test helper, which has no types.
// An encoder of NetTrace written from the specification alone. It shares nothing with the
// product's writer, so that a misreading of the format cannot cancel itself out.

/** Joins buffers, byte values and nested lists of them. */
export const join = (...parts) =>
  Buffer.concat(parts.flat(Infinity).map((part) => (typeof part === 'number' ? Buffer.of(part) : part)));

const integer = (bytes) => (value) => {
  const buffer = Buffer.alloc(8);
  buffer.writeBigUInt64LE(BigInt.asUintN(64, BigInt(value)));
  return buffer.subarray(0, bytes);
};
export const [u16, u32, u64] = [2, 4, 8].map(integer);
export const f32 = (value) => Buffer.from(Float32Array.of(value).buffer);
export const f64 = (value) => Buffer.from(Float64Array.of(value).buffer);
export const utf16 = (text) => Buffer.from(`${text}\0`, 'utf16le');

export function varuint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest >= 0x80n; rest >>= 7n) bytes.push(Number(rest & 0x7fn) | 0x80);
  return Buffer.of(...bytes, Number(rest));
}
export const varint = (value) => varuint((BigInt(value) << 1n) ^ (BigInt(value) >> 63n));
export const utf8 = (text) => join(varuint(Buffer.byteLength(text)), Buffer.from(text));
export const sized16 = (...parts) => join(u16(join(parts).length), parts);

export const Type = {
  object: 1, bool32: 3, utf16Unit: 4, i8: 5, u8: 6, i16: 7, u16: 8, i32: 9, u32: 10, i64: 11, u64: 12,
  f32: 13, f64: 14, decimal: 15, dateTime: 16, guid: 17, string: 18, array: 19, varint: 20, varuint: 21,
  fixedArray: 22, utf8Unit: 23, relLoc: 24, dataLoc: 25, bool8: 26,
};

export const START_TICKS = 5_000_000;
/** Ticks a second; a tick is 100 ns. */
export const FREQUENCY = 10_000_000;
const clock = (pointerSize) =>
  join([2024, 2, 4, 29, 13, 14, 15, 160].map(u16), u64(START_TICKS), u64(FREQUENCY), u32(pointerSize));

const pointers = (frames, pointerSize) => join(frames.map(integer(pointerSize)));
const stackRows = (firstId, stacks, pointerSize) => [
  u32(firstId),
  u32(stacks.length),
  stacks.map((frames) => [u32(frames.length * pointerSize), pointers(frames, pointerSize)]),
];

const NO_GUID = Buffer.alloc(16);
const BLANK = {
  type: 0, sequence: 0, thread: 0, capture: 0, cpu: 0, stack: 0, ticks: 0, labels: 0,
  activity: NO_GUID, related: NO_GUID, sorted: false, payload: Buffer.alloc(0),
};

function compressedRow(event, last, version) {
  const step = event.type === 0 ? 0 : 1;
  const captured =
    event.sequence !== (last.sequence + step) >>> 0 || event.capture !== last.capture || event.cpu !== last.cpu;
  const gap = (event.sequence - last.sequence - 1) >>> 0;
  const optional = [
    [1, event.type !== last.type, varuint(event.type)],
    [2, captured, [varuint(gap), varuint(event.capture), varuint(event.cpu)]],
    [4, event.thread !== last.thread, varuint(event.thread)],
    [8, event.stack !== last.stack, varuint(event.stack)],
    [0, true, varuint(event.ticks - last.ticks)],
    version === 6
      ? [16, event.labels !== last.labels, varuint(event.labels)]
      : [16, !event.activity.equals(last.activity), event.activity],
    [32, !event.related.equals(last.related), event.related],
    [64, event.sorted, []],
    [128, event.payload.length !== last.payload.length, varuint(event.payload.length)],
  ].filter(([, present]) => present);
  const flags = optional.reduce((all, [flag]) => all | flag, 0);
  return join(flags, optional.map((field) => field[2]), event.payload);
}

function plainRow(event, version, pad) {
  const row = join(
    u32(event.type + (event.sorted ? 2 ** 31 : 0)),
    [u32(event.sequence), u64(event.thread), u64(event.capture), u32(event.cpu), u32(event.stack), u64(event.ticks)],
    version === 6 ? u32(event.labels) : [event.activity, event.related],
    [u32(event.payload.length), event.payload, Buffer.alloc(pad ? -event.payload.length & 3 : 0)],
  );
  return join(u32(row.length), row);
}

/** What both framings share. `eventEnds` holds the offset at which each event is complete. */
class Trace {
  parts = [];
  size = 0;
  eventEnds = [];

  raw(...parts) {
    this.parts.push(join(parts));
    this.size += this.parts.at(-1).length;
    return this;
  }

  bytes() {
    return Buffer.concat(this.parts);
  }

  rows(events, { compressed = true, pad = false } = {}) {
    const full = events.map((event) => ({ ...BLANK, capture: event.thread ?? 0, ...event }));
    const header = join(u16(20), u16(compressed ? 1 : 0), u64(full[0].ticks), u64(full.at(-1).ticks));
    const encode = (event, i) =>
      compressed ? compressedRow(event, full[i - 1] ?? BLANK, this.version) : plainRow(event, this.version, pad);
    return [header, ...full.map(encode)];
  }

  /** Each event has some of the members of BLANK. */
  events(events, options) {
    const [header, ...rows] = this.rows(events, options);
    let end = this.block('events', header, rows) + header.length;
    for (const row of rows) this.eventEnds.push((end += row.length));
    return this;
  }

  stacks(firstId, stacks) {
    this.block('stacks', stackRows(firstId, stacks, this.pointerSize));
    return this;
  }
}

/** A field list of version 6, from `{name: type}`, where a type is a code or encoded bytes. */
export const fields6 = (fields) =>
  join(u16(Object.keys(fields).length), Object.entries(fields).map(([name, type]) => sized16(utf8(name), type)));

export class Trace6 extends Trace {
  static KINDS = ['end', 'trace', 'events', 'metadata', 'point', 'stacks', 'threads', 'remove', 'labels', 'future'];
  version = 6;

  constructor({ pointerSize = 8, keys = { ProcessId: '77', HardwareThreadCount: '4' } } = {}) {
    super();
    this.pointerSize = pointerSize;
    this.raw(Buffer.from('Nettrace'), u32(0), u32(6), u32(0));
    this.block('trace', clock(pointerSize), u32(Object.keys(keys).length), Object.entries(keys).flat().map(utf8));
  }

  /** Returns the offset of the block's content. */
  block(kind, ...parts) {
    const content = join(parts);
    this.raw(u32(Trace6.KINDS.indexOf(kind) * 2 ** 24 + content.length), content);
    return this.size - content.length;
  }

  metadata(type, { provider = 'Test', id = type, name = `Event${type}`, fields = {}, optional = [] } = {}) {
    const row = sized16(varuint(type), utf8(provider), varuint(id), utf8(name), fields6(fields), sized16(optional));
    this.block('metadata', u16(0), row);
    return this;
  }

  thread(index, { id = index, pid, name } = {}) {
    const details = [[3, varuint(id)], pid ? [2, varuint(pid)] : [], name ? [1, utf8(name)] : []];
    this.block('threads', sized16(varuint(index), details));
    return this;
  }

  removeThread(index, sequence) {
    this.block('remove', varuint(index), varuint(sequence));
    return this;
  }

  /** Each list is an array of `[kind, ...encoded value]`. */
  labels(firstId, lists) {
    const encode = (list) => list.map(([kind, ...value], i) => [kind | (i === list.length - 1 ? 0x80 : 0), value]);
    this.block('labels', u32(firstId), u32(lists.length), lists.map(encode));
    return this;
  }

  /** `threads` holds `[index, sequence]` pairs. */
  sequencePoint(ticks, threads, flags = 0) {
    this.block('point', u64(ticks), u32(flags), u32(threads.length), threads.flat().map(varuint));
    return this;
  }

  end() {
    this.block('end');
    return this.bytes();
  }
}

const string32 = (text) => join(u32(text.length), Buffer.from(text));
const objectHead = (name, version) => join(5, 5, 1, u32(version), u32(version), string32(name), 6);

/** The field lists of version 4, and of the tag of version 5. */
export const fields4 = (fields) =>
  join(u32(Object.keys(fields).length), Object.entries(fields).map(([name, type]) => [type, utf16(name)]));
export const fields5 = (fields) =>
  join(
    u32(Object.keys(fields).length),
    Object.entries(fields).map(([name, type]) => [u32(join(utf16(name), type).length + 4), utf16(name), type]),
  );

export class Trace4 extends Trace {
  static NAMES = { events: 'EventBlock', metadata: 'MetadataBlock', stacks: 'StackBlock', point: 'SPBlock' };
  version = 4;

  constructor({ pointerSize = 8 } = {}) {
    super();
    this.pointerSize = pointerSize;
    this.raw(Buffer.from('Nettrace'), string32('!FastSerialization.1'));
    this.raw(objectHead('Trace', 4), clock(pointerSize), u32(77), u32(4), u32(1_000_000), 6);
  }

  block(kind, ...parts) {
    const content = join(parts);
    this.raw(objectHead(Trace4.NAMES[kind], 2), u32(content.length));
    this.raw(Buffer.alloc(-this.size & 3), content, 6);
    return this.size - content.length - 1;
  }

  /** `tags` holds `[kind, encoded value]` pairs. */
  metadata(type, { provider = 'Test', id = type, name = `Event${type}`, version = 0, fields = {}, tags = [] } = {}) {
    const payload = join(
      [u32(type), utf16(provider), u32(id), utf16(name), u64(0), u32(version), u32(4), fields4(fields)],
      tags.map(([kind, value]) => [u32(join(value).length), kind, value]),
    );
    this.block('metadata', this.rows([{ payload }]));
    return this;
  }

  sequencePoint(ticks, threads) {
    this.block('point', u64(ticks), u32(threads.length), threads.map(([id, sequence]) => [u64(id), u32(sequence)]));
    return this;
  }

  end() {
    return this.raw(1).bytes();
  }
}
