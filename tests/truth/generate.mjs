// Makes a C# program from a seed, with the truth about it: who calls whom, and on which line.
// Method Mn calls only methods with higher numbers. None is inlined, and no call is a tail call.

/**
 * What a line does. `callee` is the method that it calls, if any.
 * @typedef {{line: number, kind: string, callee?: string}} Site
 * @typedef {{kind: string, firstLine: number, lastLine: number, sites: Site[]}} Method
 * @typedef {{source: string, methods: Map<string, Method>}} Program
 */

const LAYERS = 6;
const METHOD_KINDS = ['static', 'static', 'static', 'generic', 'interface', 'delegate', 'async'];
const CALL_KINDS = ['call', 'call', 'call', 'loop', 'finally', 'catch', 'locked'];
const WORK_KINDS = ['compute', 'allocate', 'allocate', 'lock', 'malloc', 'sort'];
const NEVER_INLINE = '[MethodImpl(MethodImplOptions.NoInlining)]';

/** mulberry32, as a function that gives a whole number below its argument. @param {number} seed */
function randomBelow(seed) {
  return (/** @type {number} */ bound) => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) % bound;
  };
}

const HEADER = `using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading.Tasks;
namespace Truth;
interface IStep { long Run(long x); }
static unsafe class Native
{
    [DllImport("libc")] public static extern nint malloc(nint size);
    [DllImport("libc")] public static extern void free(nint block);
    [DllImport("libc")] public static extern void qsort(nint items, nint count, nint size, nint compare);
    public static readonly nint Items = (nint)NativeMemory.AllocZeroed(64);
    public static readonly nint Comparer = (nint)(delegate* unmanaged<int*, int*, int>)&Compare;
    [UnmanagedCallersOnly] static int Compare(int* a, int* b) => *a - *b;
}
static class P
{
    static object kept;
    static long turns;
    static readonly object gate = new();`;

/** The lines of a piece of work, as [text, kind of site]. @type {Record<string, string[][]>} */
const WORK = {
  compute: [['for (int i = 0; i < 60; i++) x = x * 31 + (x >> 7);', 'compute']],
  allocate: [['kept = new byte[600 + (x & 63)];', 'allocate']],
  lock: [['lock (gate) x += 3;', 'lock']],
  malloc: [['Native.free(Native.malloc(2000 + (nint)(x & 63)));', 'malloc']],
  sort: [['Native.qsort(Native.Items, 4, 4, Native.Comparer);', 'sort']],
};

/** The lines around a call, whose own kind is "call". @type {Record<string, (call: string) => string[][]>} */
const CALLS = {
  call: (call) => [[call, 'call']],
  loop: (call) => [['for (int i = 0; i < 2; i++)'], ['{'], ['    x ^= i;'], [`    ${call}`, 'call'], ['}']],
  finally: (call) => [['try'], ['{'], ['    x = x * 5 / (x | 1);'], ['}'], ['finally'], ['{'], [`    ${call}`, 'call'], ['}']],
  catch: (call) => [['try'], ['{'], ['    if (++turns % 1021 == 0) throw new InvalidOperationException();', 'throw'],
    [`    ${call}`, 'call'], ['}'], ['catch (InvalidOperationException)'], ['{'], [`    ${call}`, 'call'], ['}']],
  locked: (call) => [['lock (new object())', 'lock allocate'], ['{'], [`    ${call}`, 'call'], ['}', 'lock']],
};

/**
 * For each kind of method: what it needs beside it, its heading, what closes it, and a call of it.
 * @type {Record<string, (name: string, variant: number) => {field?: string, heading: string, closing?: string, call: string}>}
 */
const SHAPES = {
  static: (name) => ({ heading: `${NEVER_INLINE} static long ${name}(long x)`, call: `${name}(x)` }),
  generic: (name, variant) => ({
    heading: `${NEVER_INLINE} static long ${name}<T>(long x)`,
    call: `${name}<${['int', 'string', 'object'][variant % 3]}>(x)`,
  }),
  interface: (name) => ({
    field: `static IStep to${name} = new ${name}();`,
    heading: `class ${name} : IStep { ${NEVER_INLINE} public long Run(long x)`,
    closing: '}',
    call: `to${name}.Run(x)`,
  }),
  delegate: (name) => ({
    field: `static Func<long, long> to${name} = ${name};`,
    heading: `${NEVER_INLINE} static long ${name}(long x)`,
    call: `to${name}(x)`,
  }),
  async: (name) => ({ heading: `${NEVER_INLINE} static async Task<long> ${name}(long x)`, call: `${name}(x).Result` }),
};

/** @param {number} seed @returns {Program} */
export function generate(seed, width = 8) {
  const below = randomBelow(seed);
  const pick = (/** @type {string[]} */ list) => list[below(list.length)];
  const kinds = Array.from({ length: LAYERS * width }, () => pick(METHOD_KINDS));
  const lines = HEADER.split('\n');
  /** @type {Map<string, Method>} */
  const methods = new Map();

  /** @param {number} index @param {string} kind */
  const callOf = (index, kind) =>
    CALLS[kind](`x += ${SHAPES[kinds[index]](`M${index}`, below(3)).call};`).map(([text, site]) =>
      site === 'call' ? [text, site, `M${index}`] : [text, site]);

  /** @param {string} name @param {string} kind @param {string} heading @param {string[][]} body */
  function add(name, kind, heading, body, closing = '') {
    const firstLine = lines.push(`    ${heading}`);
    lines.push('    {');
    const sites = body.map(([text, site, callee]) => ({ line: lines.push(`        ${text}`), kind: site, callee }));
    methods.set(name, { kind, firstLine, lastLine: lines.push(`    }${closing}`), sites: sites.filter((site) => site.kind) });
  }

  /** A third are so small that the JIT gives them no frame pointer. @param {number} index */
  function bodyOf(index) {
    const next = (Math.floor(index / width) + 1) * width;
    const isLast = next === kinds.length;
    if (below(3) === 0) return isLast ? pick(['compute', 'allocate']) === 'compute' ? [['x = x * x / (x | 1);']] : WORK.allocate : callOf(next + below(width), 'call');
    const parts = isLast ? [WORK[pick(WORK_KINDS)]] : [0, 1].map(() => callOf(next + below(width), pick(CALL_KINDS)));
    parts.splice(below(parts.length + 1), 0, WORK[pick(WORK_KINDS)]);
    return parts.flat();
  }

  kinds.forEach((kind, index) => {
    const { field, heading, closing } = SHAPES[kind](`M${index}`, 0);
    if (field) lines.push(`    ${field}`);
    const pause = kind === 'async' ? [['if (++turns % 4093 == 0) await Task.Yield();', 'await']] : [];
    add(`M${index}`, kind, heading, [...pause, ...bodyOf(index), ['return x + 1;']], closing);
  });
  // Called once, so that with tiering on its loop is replaced while it runs.
  add('Drive', 'static', `${NEVER_INLINE} static long Drive(long x, double seconds)`, [
    ['for (int round = 1; round % 256 != 0 || Process.GetCurrentProcess().TotalProcessorTime.TotalSeconds < seconds; round++)', 'allocate lock malloc'],
    ['{'], ...kinds.slice(0, width).flatMap((_, index) => callOf(index, 'call')), ['}'], ['return x;']]);
  add('Main', 'static', 'static int Main(string[] args)', [
    ['double seconds = double.Parse(args[0]);', 'allocate'], ['long x = Drive(1, seconds);', 'call', 'Drive'], ['return x == 42 ? 1 : 0;']]);
  return { source: `${lines.join('\n')}\n}\n`, methods };
}
