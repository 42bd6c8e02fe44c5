// From the Blazor example in Chromium, through its Webcil assemblies, to the Mono AOT compiler.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { app, openTab, placeOrders } from '../blazor/shop.mjs';
import { judge } from '../support/judge.mjs';
import { listen } from '../support/page.mjs';
import { project, runOk, scratch, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { compilers, record } from './support.mjs';
import { webcilToPe } from './webcil.mjs';

const folder = scratch();
const trace = join(folder, 'page.nettrace');

const OWN_METHODS = [
  'Program.<Main>$(string[])', 'Program+<<Main>$>d__0.MoveNext()', 'Shop.App..ctor()', 'Shop.App.OnInitializedAsync()',
  'Shop.App+<OnInitializedAsync>d__3.MoveNext()', 'Shop.Checkout..cctor()', 'Shop.Checkout.PlaceOrder(int32)',
  'Shop.Pricing.FindBestDiscount(int32)', 'Shop.Pricing.ComputeTax(int32)', 'Shop.Receipt..ctor(int32,uint32)',
  'Shop.App.BuildRenderTree(Microsoft.AspNetCore.Components.Rendering.RenderTreeBuilder)',
  'Shop.Receipt.get_Number()', 'Shop.Receipt.get_Total()',
];

function unpackAssemblies() {
  for (const file of readdirSync(join(app, '_framework'))) {
    const name = /^((?!dotnet\.).*)\.\w+\.wasm$/.exec(file)?.[1];
    if (name) writeFileSync(join(folder, `${name}.dll`), webcilToPe(readFileSync(join(app, '_framework', file))));
  }
}

/** How many methods of `profile` the compiler says that it adds to an assembly. */
function addedByMono(assembly, profile) {
  const options = `llvmonly,interp,asmonly,static,no-opt,llvm-outfile=out.bc,profile-only,mibc-profile=${profile}`;
  const { stdout } = runOk(join(compilers, 'mono/mono-aot-cross'), ['--llvm', `--aot=${options}`, `${assembly}.dll`],
    { cwd: folder, env: { MONO_PATH: folder } });
  return Number(/Added (\d+) methods from mibc profile/.exec(stdout)?.[1]);
}

test('the Mono AOT compiler adds the methods that ran in the page', async (t) => {
  const job = await listen(t, ['collect', '--browser', '--serve', app, '--profile', 'pgo', '-o', trace]);
  await placeOrders((await openTab(t, job.url)).page, 20);
  job.kill('SIGINT');
  assert.equal(await job.exited, 0, job.stderr);

  const profile = join(folder, 'page.mibc');
  const summary = tracepipeJson(['mibc', 'create', trace, '-r', app, '-o', profile]);
  assert.deepEqual(summary.rows.map((row) => row.reason).sort(), ['dynamic', 'no_type_arguments']);
  assert.equal(tracepipeJson(['mibc', 'dump', profile]).config.Runtime, 'Mono');
  const [entries] = judge('mibc', profile);
  assert.equal(entries.length, summary.methods);
  const inGroup = (group) => entries.filter((entry) => entry.group === group).map((entry) => entry.method);
  assert.deepEqual(inGroup('Shop;').sort(), OWN_METHODS.sort());

  // Shop also gets the library's instances over its own structs. Those over classes are shared.
  unpackAssemblies();
  const overStructs = inGroup('System.Private.CoreLib;Shop;').filter((method) => /d__\d/.test(method));
  assert.ok(overStructs.length >= 10);
  assert.equal(addedByMono('Shop', profile), OWN_METHODS.length + overStructs.length);
});

test('untrimmed assemblies are told from those that ran, although the trace has no id for them', () => {
  const { stderr } = tryTracepipe(['mibc', 'create', trace, '-r', join(compilers, 'browser-wasm')]);
  assert.match(stderr, /System\.Private\.CoreLib\.dll does not match .* methods differ/);
});

test('traces of two runtimes do not merge', () => {
  const desktop = record([join(project('tests/mibc/workload'), 'workload.dll')]);
  const { status, stderr } = tryTracepipe(['mibc', 'create', desktop, trace, '-r', app]);
  assert.equal(status, 2);
  assert.match(stderr, /page\.nettrace is from Mono/);
});
