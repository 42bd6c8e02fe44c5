// Traces for the tests of this suite.
import { writeFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { scratch } from '../support/tool.mjs';
import {
  f32, f64, fields6, join, START_TICKS, Trace4, Trace6, Type, u16, u32, u64, utf16, utf8, varint, varuint,
} from './encode.mjs';

const folder = scratch();
let saved = 0;

/** Writes bytes to a new file. */
export function save(bytes, name = `${saved++}.nettrace`) {
  writeFileSync(joinPath(folder, name), bytes);
  return joinPath(folder, name);
}

export const GUID = Buffer.from('33221100554477668899aabbccddeeff', 'hex');
export const GUID_TEXT = '00112233-4455-6677-8899-aabbccddeeff';
export const at = (ticks) => START_TICKS + ticks;

/** A trace of version 6 with thread 1, and event type 1 as `definition` says. */
export const simple = (definition) => new Trace6().thread(1).metadata(1, definition);
/** The first event of that thread and type. */
export const first = (more) => ({ type: 1, thread: 1, sequence: 1, ticks: at(1), ...more });

/** Each field's type, its encoding, and the value that it must show. */
export const EVERY_TYPE = {
  bool32: [Type.bool32, u32(1), true],
  bool8: [Type.bool8, 0, false],
  i8: [Type.i8, 0xfe, -2],
  u8: [Type.u8, 0xfe, 254],
  i16: [Type.i16, u16(-300), -300],
  u16: [Type.u16, u16(65535), 65535],
  i32: [Type.i32, u32(-70000), -70000],
  u32: [Type.u32, u32(4e9), 4e9],
  i64: [Type.i64, u64(-(2n ** 63n)), '-9223372036854775808'],
  u64: [Type.u64, u64(2n ** 64n - 1n), '18446744073709551615'],
  f32: [Type.f32, f32(0.1), 0.1],
  f64: [Type.f64, f64(1 / 3), 1 / 3],
  nan: [Type.f64, f64(NaN), 'NaN'],
  varint: [Type.varint, varint(-1234567890123n), '-1234567890123'],
  varuint: [Type.varuint, varuint(2n ** 63n), '9223372036854775808'],
  time: [Type.dateTime, u64(133536860551600001n), '2024-02-29T13:14:15.1600001Z'],
  guid: [Type.guid, GUID, GUID_TEXT],
  utf16Unit: [Type.utf16Unit, u16(0xe9), 'é'],
  utf8Unit: [Type.utf8Unit, 0x41, 'A'],
  string: [Type.string, utf16('naïve 😀 "</script>\n'), 'naïve 😀 "</script>\n'],
  text: [[Type.array, Type.utf8Unit], [u16(3), Buffer.from('abc')], 'abc'],
  array: [[Type.array, Type.i16], [u16(2), u16(-1), u16(2)], [-1, 2]],
  strings: [[Type.array, Type.string], [u16(2), utf16('a'), utf16('')], ['a', '']],
  fixed: [[Type.fixedArray, Type.u32, u16(2)], [u32(7), u32(8)], [7, 8]],
  nested: [
    [Type.object, fields6({ a: Type.u8, inner: [Type.object, fields6({ b: Type.string })] })],
    [1, utf16('x')],
    { a: 1, inner: { b: 'x' } },
  ],
  objects: [[Type.array, Type.object, fields6({ k: Type.u8, v: Type.u8 })], [u16(2), 1, 2, 3, 4], [{ k: 1, v: 2 }, { k: 3, v: 4 }]],
};

/** One column of a table like EVERY_TYPE, by field name. */
export const column = (table, index) => Object.fromEntries(Object.entries(table).map(([name, row]) => [name, row[index]]));

/** A trace of one event with the fields of such a table. */
export const withFields = (table) =>
  simple({ fields: column(table, 0) }).events([first({ payload: join(Object.values(column(table, 1))) })]).end();

/**
 * Threads that write in turn, drop events, and use every kind of block. Returns the unended trace,
 * and the number of events that it dropped.
 */
export function busyTrace(seed, { version = 6, pointerSize = 8, compressed = true } = {}) {
  let state = seed;
  const random = (bound) => Math.floor(((state = (state * 48271) % 0x7fffffff) / 0x7fffffff) * bound);
  const v6 = version === 6;
  const trace = v6 ? new Trace6({ pointerSize }) : new Trace4({ pointerSize });
  const code = (type) => (v6 ? type : u32(type));
  trace.metadata(1, { fields: { n: code(Type.i32) } });
  trace.metadata(2, { provider: 'Other', fields: { s: code(Type.string) } });
  const threads = [1, 2, 3].map((index) => ({ index, sequence: 0 }));
  if (v6) for (const { index } of threads) trace.thread(index, { id: 9000 + index, pid: 70 + (index % 2), name: `t${index}` });

  let lost = 0;
  const drop = (thread) => {
    const count = thread.sequence > 0 && random(6) === 0 ? 1 + random(300) : 0;
    thread.sequence += count;
    lost += count;
  };
  for (let window = 0; window < 4; window++) {
    const firstStack = 1 + random(3) * 100;
    trace.stacks(firstStack, [1, 2, 3, 0].map((depth) => Array.from({ length: depth }, () => 4096 + random(2 ** 30))));
    if (v6) {
      trace.labels(1, [[[1, GUID]], [[2, GUID], [5, utf8('k'), utf8('v')]], [[9, 2], [8, u64(48)], [10, 3]]]);
      trace.block('future', 1, 2, 3);
    }
    for (const thread of threads) {
      let ticks = at(window * 1e6 + thread.index);
      const events = Array.from({ length: 1 + random(12) }, () => {
        drop(thread);
        const type = 1 + random(2);
        return {
          type,
          thread: random(4) === 0 ? 1 + random(3) : thread.index,
          capture: thread.index,
          sequence: ++thread.sequence,
          cpu: random(2),
          ticks: (ticks += 4 * (1 + random(10 ** random(5)))),
          stack: random(2) * (firstStack + random(4)),
          payload: type === 1 ? u32(random(1000)) : utf16('xy'.repeat(random(90))),
          ...(v6 ? { labels: random(4) } : random(2) ? { activity: GUID } : {}),
        };
      });
      trace.events(events, { compressed });
    }
    threads.forEach(drop);
    trace.sequencePoint(at((window + 1) * 1e6), threads.map(({ index, sequence }) => [index, sequence]));
  }
  if (v6) {
    trace.removeThread(3, threads[2].sequence + 5);
    lost += 5;
  }
  return { trace, lost };
}
