// The user's own code first, and trees without plumbing.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { binary, runOk, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { fileOf, selfMs } from './synthetic.mjs';

const CORE = 'System.Private.CoreLib';
const POOL = ['Thread.StartCallback', 'ThreadPoolWorkQueue.Dispatch', 'ThreadPool+<>c.<.cctor>b__52_0', 'ExecutionContext.RunInternal'].map((name) => `${CORE}!System.Threading.${name}`).join(';');

const shop = (folder, pdbRoot = '/home/build') => fileOf({
  command: `dotnet ${folder}/Shop.dll`,
  modules: {
    [CORE]: [`/usr/share/dotnet/shared/Microsoft.NETCore.App/10.0.0/${CORE}.dll`, '/_/core.pdb'],
    Shop: [`${folder}/Shop.dll`, `${pdbRoot}/Shop/obj/Shop.pdb`],
    Billing: [`${folder}/Billing.dll`, `${pdbRoot}/Billing/obj/Billing.pdb`],
    Json: [`${folder}/Json.dll`, '/_/src/Json.pdb'],
  },
  work: [
    [`${POOL};Shop!Shop.Cart.Save;Json!Json.Writer.Write;${CORE}!System.String.Concat`, 500],
    [`${POOL};Shop!Shop.Cart.Save`, 100],
    [`${POOL};Shop!Shop.Cart.Pay;${CORE}!System.Linq.Enumerable.Sum;Billing!Billing.Tax.Rate`, 300],
    [POOL, 100],
  ],
});
const elsewhere = shop('/not/here');
const MINE = { 'Shop.Cart.Save': 600, 'Billing.Tax.Rate': 300, '[not my code]': 100 };
const top = (trace, ...options) => selfMs(tracepipeJson(['report', trace, 'top', '--mine', ...options]));

test('--mine charges libraries to their callers, judging modules by where they were built', () => {
  assert.deepEqual(top(elsewhere), MINE);
  assert.deepEqual(top(elsewhere, '--include', 'String.Concat'), { 'Shop.Cart.Save': 500 });
  const folded = tracepipe(['convert', elsewhere, '--format', 'folded', '--mine', '-o', '-']).stdout.trim().split('\n');
  assert.deepEqual(folded.sort(), ['Shop.Cart.Pay;Billing.Tax.Rate 300000000', 'Shop.Cart.Save 600000000', '[not my code] 100000000']);
});

test("the app's .deps.json tells projects from packages", () => {
  const folder = scratch();
  const trace = shop(folder, '/_');
  assert.equal(top(trace)['Shop.Cart.Pay'], 300, 'without it, Billing looks like a package');
  const types = { Shop: 'project', Billing: 'project', Json: 'package' };
  const each = (value) => Object.fromEntries(Object.keys(types).map((name) => [`${name}/1.0.0`, value(name)]));
  const deps = { targets: { net: each((name) => ({ runtime: { [`lib/net/${name}.dll`]: {} } })) }, libraries: each((name) => ({ type: types[name] })) };
  writeFileSync(join(folder, 'Shop.deps.json'), `\uFEFF${JSON.stringify(deps)}`);
  assert.deepEqual(top(trace), MINE);
});

test('--my-code replaces the default, and a profile with none of it says so', () => {
  assert.deepEqual(top(elsewhere, '--my-code', 'json', '--my-code', 'Bill*'), { 'Json.Writer.Write': 500, 'Billing.Tax.Rate': 300, '[not my code]': 200 });
  assert.match(tracepipe(['report', elsewhere, 'top', '--mine', '--my-code', 'Other']).stdout, /Note: None of this is in code that seems to be yours/);
});

test("the summary leads with the user's code, and the library time under it", () => {
  const summary = tracepipeJson(['report', elsewhere]);
  assert.deepEqual([summary.hottest_line.function, summary.hottest_line.share, summary.hottest_line.library_share], ['Shop.Cart.Save', 0.6, 0.5]);
  assert.match(summary.highlights[0].text, /^Your hottest function is Shop.Cart.Save: 60.0% .* 83.3% of that .* under Json.Writer.Write/);
  assert.equal(summary.rows[0].function, 'System.String.Concat');
});

test('a tree folds plumbing but keeps its self time; JSON and --all-frames have it all', () => {
  const tree = (...options) => tracepipe(['report', elsewhere, 'tree', ...options]).stdout;
  assert.match(tree(), /Function\n +60.0% +10.0% {2}Shop.Cart.Save\n/);
  assert.match(tree(), /10.0% +10.0% {2}System.Threading.ExecutionContext.RunInternal\n[^]*Note: .*--all-frames/);
  assert.doesNotMatch(tree(), /Dispatch/);
  assert.match(tree('--all-frames'), /100.0% +0.0% {3}System.Threading.ThreadPoolWorkQueue.Dispatch/);
  assert.equal(JSON.parse(tree('--json')).rows[0].function, 'System.Threading.Thread.StartCallback');
  assert.match(tracepipe(['report', elsewhere, 'callers', 'Dispatch']).stdout, /100.0% +System.Threading.ThreadPoolWorkQueue.Dispatch/);
});

test('the rows of a deep tree fit the terminal, and keep the type and the method', () => {
  const COLUMNS = 70;
  const frames = Array.from({ length: 30 }, (_, i) => `App!Company.Product.Feature.Handlers.Step${i}\`1[System.Collections.List].Run`);
  const command = `stty cols ${COLUMNS}; NO_COLOR=1 '${binary}' report '${fileOf({ work: [[frames.join(';'), 200]] })}' tree`;
  const text = runOk('script', ['-qec', command, '/dev/null']).stdout;
  const rows = text.split('\r\n').filter((line) => line.includes('100.0%'));
  assert.equal(rows.length, frames.length);
  rows.forEach((row, i) => assert.ok(row.length <= COLUMNS && row.endsWith(`Step${i}\`1.Run`), row));
  assert.match(rows.at(-1), / 29 /);
  assert.match(text, /A number before a function is its depth/);
});

test('an async method that has completed is not charged for the code that it resumes', () => {
  const system = (...names) => names.map((name) => `${CORE}!System.${name}`).join(';');
  const continues = system('Threading.Tasks.Task.RunContinuations', 'Threading.ExecutionContext.RunInternal');
  const completes = `${system('Runtime.CompilerServices.AsyncTaskMethodBuilder.SetResult')};${continues}`;
  const [load, pay] = ['Load', 'Pay'].map((name) => `Shop!Shop.Cart+<${name}>d__1.MoveNext`);
  const trace = fileOf({
    command: 'dotnet /app/Shop.dll',
    modules: { [CORE]: [`/usr/share/dotnet/${CORE}.dll`, '/_/core.pdb'], Shop: ['/app/Shop.dll', '/app/Shop.pdb'] },
    work: [
      [`${POOL};${load}`, 100],
      [`${POOL};${load};${completes};${pay}`, 200],
      [`${POOL};${load};${completes};${pay};${completes};${system('String.Concat')}`, 300],
      [`${POOL};${load};${system('Threading.Tasks.TaskCompletionSource.SetResult')};${continues};${pay}`, 150],
      [`${POOL};Shop!Shop.Cart.Signal;${continues};${pay}`, 250],
    ],
  });
  const folded = tracepipe(['convert', trace, '--format', 'folded', '--mine', '-o', '-']).stdout.trim().split('\n');
  assert.deepEqual(folded.sort(), [
    'Shop.Cart.Load 100000000', 'Shop.Cart.Load;Shop.Cart.Pay 150000000', 'Shop.Cart.Pay 200000000', 'Shop.Cart.Signal;Shop.Cart.Pay 250000000',
    '[not my code] 300000000',
  ]);
  assert.equal(tracepipeJson(['report', trace, 'top']).rows.find((row) => row.function === 'Shop.Cart.Load').total, 0.25);
});
