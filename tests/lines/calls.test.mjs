// The line of a call, an allocation or a lock, where the JIT's map alone gives a wrong one; and the
// methods that it inlined.
import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { binary, cache, project, root, scratch, startFor, sum, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { compile } from '../truth/check.mjs';
import { shareOf, stacksOf } from '../truth/stacks.mjs';
import { lineOf, recordWork } from './support.mjs';

const SOURCE = join(root, 'tests/lines/calls/Program.cs');
const API = join(root, 'tests/lines/api/Program.cs');
const at = (comment) => lineOf(comment, SOURCE);
const SAMPLING = ['--sampler', 'os', '--rate', '4000'];
/** Code is compiled once, with all optimisations, or if it is precompiled never. */
const UNTIERED = { env: { DOTNET_TieredCompilation: '0' } };

const calls = () => join(project('tests/lines/calls'), 'calls.dll');
const compiled = (name) => join(project('tests/lines/compiled'), name, 'calls');

function record(options, command, settings = UNTIERED) {
  const trace = join(scratch(), 'calls.nettrace');
  tracepipe(['collect', '-o', trace, ...options, '--', ...command], settings);
  return trace;
}

let recorded;
const optimised = () => (recorded ??= record(SAMPLING, ['dotnet', calls(), '12000']));
const report = (trace, ...args) => tracepipeJson(['report', trace, ...args]);
const place = ({ line, lastLine }) => (lastLine > line ? `${line}-${lastLine}` : `${line}`);

/** Where the callers of a function call it, as "CALLER:LINE". */
function callSites(stacks, callee) {
  const sites = stacks.flatMap(({ frames }) => frames.filter((_, i) => frames[i + 1]?.name === callee));
  return [...new Set(sites.filter(({ name }) => !name.startsWith('[')).map((frame) => `${frame.name}:${place(frame)}`))];
}

function assertCallSites(trace) {
  const stacks = stacksOf(trace);
  for (const [callee, caller, comment] of [
    ['Work.First', 'Pending', 'calls First'], ['Work.Second', 'Merged', 'calls Second'], ['Work.Third', 'Merged', 'calls Third'],
    ['Square.Area', 'Merged', 'calls Area'], ['Work.Fourth', 'Wrapper', 'calls Fourth'], ['Work.Wrapper', 'Inlines', 'calls Wrapper'],
    ['Work.Fifth', 'Resumes', 'calls Fifth'],
  ]) assert.deepEqual(callSites(stacks, `Calls.${callee}`), [`Calls.Work.${caller}:${at(comment)}`]);
  assert.deepEqual(callSites(stacks, 'Calls.Work.Twice'), [`Calls.Work.Alike:${at('calls Twice')}-${at('calls Twice again')}`]);

  const [spin, arithmetic] = report(trace, 'lines').rows.filter((row) => row.module === 'calls' && row.line > 0);
  assert.deepEqual([spin.line, spin.last_line], [at('spin'), null]);
  assert.deepEqual([arithmetic.line, arithmetic.last_line], [at('first third'), at('last third')]);
}

test('.NET 10: a call is on its own line, and what nothing decides is a range', () => assertCallSites(optimised()));

test('.NET 8: the same', () =>
  assertCallSites(record(SAMPLING, [join(cache, 'dotnet8/lib/dotnet/dotnet'), calls(), '8000'])));

for (const name of ['8', '9', '10', 'composite', 'single']) {
  test(`ReadyToRun (${name}): the same`, () => {
    const trace = record(SAMPLING, [compiled(name), '8000']);
    assert.deepEqual(report(trace, 'jit').rows.filter((row) => /Work\.(Spin|Merged|Arithmetic)/.test(row.function)), []);
    assertCallSites(trace);
  });
}

test("ReadyToRun code that the runtime's rundown names has lines, but none from the IL assembly", () => {
  const home = scratch();
  cpSync(join(compiled('10'), '..'), home, { recursive: true });
  const trace = record(['--sampler', 'runtime'], [join(home, 'calls'), '8000']);
  // That sampler stops a thread only at safe points, so no function but Main is sure to be sampled.
  const main = () => report(trace, 'lines', '-n', '0', '--inclusive').rows.find((row) => row.function === 'Calls.Program.Main');
  assert.equal(main().line, at('calls Round'));
  cpSync(join(root, 'build/tests/lines/compiled.obj/10/obj/calls/release/calls.dll'), join(home, 'calls.dll'));
  assert.equal(main().why_no_line, 'ReadyToRun');
});

test('a range shows in the listing, and a note explains it', () => {
  const range = `${at('first third')}-${at('last third')}`;
  assert.match(tracepipe(['report', optimised(), 'lines']).stdout, new RegExp(`Program\\.cs:${range} `));
  const listing = tracepipe(['report', optimised(), 'source', 'Arithmetic']).stdout;
  assert.match(listing, new RegExp(`% +${range} .*first third\\n +${at('second third')} .*second third\\n`));
  assert.match(listing, /A range of lines is one piece of optimised code/);
});

test('lines --inclusive ranks by total', () => {
  const totals = report(optimised(), 'lines', '--inclusive').rows.map((row) => row.total);
  assert.deepEqual(totals, [...totals].sort((a, b) => b - a));
  assert.notDeepEqual(totals, report(optimised(), 'lines').rows.map((row) => row.total));
});

test('an allocation is on the line that makes its type, and a wait on the line that locks', () => {
  const trace = record(['--profile', 'gc-verbose', '--clrevents', 'contention'], ['dotnet', calls(), '12000']);
  const lineOfType = (type) => new Set(report(trace, 'alloc', '--by', 'line').rows.filter((row) => row.type === type && row.function === 'Calls.Work.Allocates')
    .map((row) => place({ line: row.line, lastLine: row.last_line })));
  for (const [type, name] of [['Calls.Parcel', 'Parcel'], ['System.Byte[]', 'Byte[]'], ['Calls.Label', 'Label']])
    assert.deepEqual([...lineOfType(type)], [`${at(`allocates ${name}`)}`]);
  const waits = report(trace, 'contention').rows.filter((row) => row.function === 'Calls.Work.Locks');
  assert.deepEqual([...new Set(waits.map((row) => row.line))], [at('locks')]);
});

test('in unoptimised code, a Lock and a method that left by a tail call are on their own lines', () => {
  const source = join(root, 'tests/lines/unoptimised.cs');
  const trace = record(SAMPLING, ['dotnet', compile(source, scratch()).plain], { env: { DOTNET_TC_CallCounting: '0' } });
  const stacks = stacksOf(trace);
  const range = (name, last) => `Unoptimised.${name}:${lineOf(`${name} locks`, source)}${last ? `-${lineOf(last, source)}` : ''}`;
  assert.deepEqual(callSites(stacks, 'System.Threading.Lock.EnterScope').filter((site) => site.startsWith('Unoptimised')).sort(),
    [range('ByName'), range('First', 'First works'), range('Later', 'Later works'), range('OnOneLine')]);
  assert.deepEqual(callSites(stacks, 'Unoptimised.Forward'), [`Unoptimised.Merged:${lineOf('calls Forward', source)}`]);
  assert.deepEqual(callSites(stacks, 'Unoptimised.Build'), [`Unoptimised.Forward:${lineOf('calls Build', source)}`]);
});

test("the demo's lines are right", () => {
  const source = join(root, 'examples/shop/Checkout.cs');
  const lineWith = (text) => lineOf(text, source, (line) => line.includes(text));
  for (const settings of [UNTIERED, {}]) {
    const trace = record([], ['dotnet', join(project('examples/shop'), 'shop.dll'), '2'], settings);
    const all = stacksOf(trace);
    // A sample now and then has no line, which is not a wrong one.
    const stacks = all.filter(({ frames }) => frames.every(({ name, line }) => line || name !== 'Shop.Checkout.PlaceOrder'));
    assert.ok(shareOf(all, (stack) => stacks.includes(stack)) > 0.9);
    for (const [callee, text] of [['Cart.Total', 'cart.Total()'], ['Catalog.Find', 'catalog.Find('], ['Checkout.Receipt', 'Receipt(cart)']])
      assert.deepEqual(callSites(stacks, `Shop.${callee}`), [`Shop.Checkout.PlaceOrder:${lineWith(text)}`]);
    const waits = report(trace, 'contention').rows.filter((row) => !row.function.includes('Audit') && row.function.startsWith('Shop.'));
    assert.deepEqual(waits.map((row) => [row.function, row.line]), [['Shop.Ledger.Record', lineWith('lock (gate)')]]);
    assert.doesNotMatch(report(trace, 'summary').highlights.find(({ view }) => view === 'contention').text, /PlaceOrder/);
  }
});

test('`source` of a method that was inlined away says where it went', () => {
  const { stdout } = tracepipe(['report', optimised(), 'source', 'Vanishes']);
  assert.ok(stdout.includes(`probably inlined into Calls.Work.Inlines (Program.cs:${at('calls Vanishes')})`), stdout);
  assert.match(stdout, /Vanishes\(x\); \/\/ calls Vanishes/);
});

test("code has its author's names, except in topN, and the runtime's names still find it", () => {
  const names = (...args) => report(optimised(), ...args, '-n', '0').rows.map((row) => row.function);
  for (const name of ['Calls.Work.Resumes', 'Calls.Work.Nests.Local', 'Calls.Work.Nests.lambda#2']) assert.ok(names('top').includes(name), name);
  assert.deepEqual(names('top').filter((name) => /^Calls\..*[<>]/.test(name)), []);

  for (const [pattern, written] of [[/<Resumes>d__\d+\.MoveNext$/, 'Resumes'], [/g__Local/, 'Nests.Local'], [/<Nests>b__/, 'Nests.lambda#2']]) {
    const old = names('topN', '--inclusive').find((name) => name.startsWith('Calls.') && pattern.test(name));
    assert.equal(names('callers', old)[0], `Calls.Work.${written}`);
    assert.ok(report(optimised(), 'source', old).rows.some((row) => row.total > 0.03));
    const kept = report(optimised(), 'top', '--include', old);
    assert.equal(kept.rows.find((row) => row.function === `Calls.Work.${written}`).total > 0.9, true);
  }
});

test('without the assembly, a merged call gets a range that holds its line', () => {
  const home = scratch();
  cpSync(project('tests/lines/calls'), home, { recursive: true });
  const trace = record(SAMPLING, ['dotnet', join(home, 'calls.dll'), '4000']);
  rmSync(join(home, 'calls.dll'));
  const stacks = stacksOf(trace);
  for (const name of ['Second', 'Third']) {
    const callers = stacks.flatMap(({ frames }) => frames.filter((_, i) => frames[i + 1]?.name === `Calls.Work.${name}`));
    assert.ok(callers.length > 0 && callers.every(({ line, lastLine }) => line <= at(`calls ${name}`) && at(`calls ${name}`) <= lastLine));
  }
});

test("a minimal API's handlers are back under the methods generated for them, on attach too", async (t) => {
  const job = startFor(t, 'dotnet', [join(project('tests/lines/api'), 'api.dll'), '1000000000']);
  await job.waitFor(/Working/);
  const trace = join(scratch(), 'api.nettrace');
  await recordWork(t, job.pid, 0.5, [binary, 'collect', '-o', trace, ...SAMPLING], {}, { anyThread: true });
  const stacks = stacksOf(trace);
  assert.deepEqual(callSites(stacks, 'Prices.Compute'), [`Program.Main.lambda#1:${lineOf('calls Compute', API)}`]);
  assert.deepEqual(callSites(stacks, 'Prices.Rate'), [`Prices.Tax:${lineOf('calls Rate', API)}`]);
  assert.deepEqual(callSites(stacks, 'Prices.Weigh'), [`Prices.Ship:${lineOf('calls Weigh', API)}`]);
  assert.deepEqual(report(trace, 'callers', 'Prices.Rate').rows.slice(1, 3).map((row) => row.function), ['Prices.Tax', 'dynamicClass.lambda_method2']);
});

test('a state machine is back under the box into which it was inlined', () => {
  const trace = record(SAMPLING, ['dotnet', join(project('tests/lines/api'), 'api.dll'), '10000']);
  assert.deepEqual(report(trace, 'jit').rows.filter((row) => row.function === 'Parcel.MoveNext'), []);
  assert.deepEqual(callSites(stacksOf(trace), 'Prices.Wrap'), [`Parcel.MoveNext:${lineOf('calls Wrap', API)}`]);
});

test("with --inlines, a handler that calls nothing gets its generated method's time", () => {
  const trace = record([...SAMPLING, '--inlines'], ['dotnet', join(project('tests/lines/api'), 'api.dll'), '10000'], {});
  const self = (pattern) => sum(report(trace, 'top').rows.filter((row) => pattern.test(row.function)).map((row) => row.self));
  assert.ok(self(/^Prices\.Discount$/) > 20 * self(/lambda_method/), `${self(/^Prices\.Discount$/)} beside ${self(/lambda_method/)}`);
});
