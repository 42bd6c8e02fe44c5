// A stock Blazor app that times its own phases.
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import test from 'node:test';
import { CHROME_BIN, phaseTimes } from '../support/own_browser.mjs';
import { binary, project, run, runOk, scratch, stock, sum, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { assertTime, record, serveFor, startRecording, topOf } from './support.mjs';

const apps = project('tests/page/phases');
const site = join(apps, '10/wwwroot');
const PHASES = ['Loop', 'Recursion', 'Json', 'Copy', 'Script'];
const NOBODY = 65534;

function assertPhases(job) {
  const times = phaseTimes(job.stderr);
  const top = topOf(job.file);
  for (const phase of PHASES) assertTime(top, `Phases.Work.${phase}`, times[phase]);
  return top;
}

function stacksOf(file) {
  const lines = tracepipe(['convert', file, '--format', 'folded', '-o', '-']).stdout.trim().split('\n');
  return lines.map((line) => line.replace(/ \d+$/, '').split(';'));
}

/** Every caller and callee of the recursive method is known. */
function assertNothingMadeUp(file) {
  const edges = new Set(stacksOf(file).flatMap((stack) => stack.slice(1).map((callee, i) => `${stack[i]} > ${callee}`)));
  const found = [...edges].filter((edge) => edge.includes('Fibonacci') && !edge.endsWith('(method preparation)'));
  const managed = found.filter((edge) => / > [\w.+]+\.\w/.test(edge)).sort();
  assert.deepEqual(managed, ['Phases.Work.Fibonacci > Phases.Work.Fibonacci', 'Phases.Work.Recursion > Phases.Work.Fibonacci']);
}

for (const major of ['10', '9', '8']) {
  test(`.NET ${major}: each phase has the time that its Stopwatch gave it`, async (t) => {
    const job = await record(t, join(apps, major));
    const top = assertPhases(job);
    assert.equal(top.clock, 'wall');
    assert.deepEqual(top.keys, []);
    assert.ok(top.totalMs('(C# whose stack could not be read)') < 0.01 * (top.sampled_ns / 1e6));
    assertNothingMadeUp(job.file);

    await t.test('JavaScript and the runtime are under the C# that called them', async () => {
      // Preparing methods takes some 20 ms in all, which the default rate can miss.
      const url = await serveFor(t, join(apps, major, 'wwwroot'));
      const stacks = stacksOf((await record(t, `${url}?rounds=1&tenths=2`, { args: ['--rate', '997'] })).file);
      const has = (caller, callee) => stacks.some((stack) => stack.includes(caller) && callee.test(stack.at(-1)));
      assert.ok(has('Phases.Work.Script', /^spinInScript$/));
      assert.ok(has('Phases.Work.Json', /^\(method preparation\)$/));
      assert.ok(top.totalMs('mono_wasm_load_runtime') > 0, "the pack's symbols name the runtime's functions");
    });

    await t.test("--mine keeps the app's C# and JavaScript", () => {
      const modules = new Set(topOf(job.file, '--mine').rows.map((row) => row.module));
      assert.deepEqual([...modules].filter(Boolean).sort(), ['Phases', 'index.html']);
    });

    await t.test('the collections are those that the runtime counted', () => {
      const gc = tracepipeJson(['report', job.file, 'gc']);
      assert.equal(gc.collections, Number(/collections (\d+)/.exec(job.stderr)[1]));
      assert.ok(gc.by_generation[0] > 0 && gc.pause_ns > 0);
      assert.ok(gc.rows.some((row) => row.reason === 'Induced'));
      assert.doesNotMatch(job.stderr, /GC_M/, "the page's console stays as it was");
    });

    await t.test('start-up is split into parts that end where the page first drew', () => {
      const [load] = tracepipeJson(['report', job.file, 'startup']).rows;
      const framework = join(apps, major, 'wwwroot/_framework');
      const library = readdirSync(framework).find((name) => name.startsWith('System.Private.CoreLib'));
      assert.ok(load.download_bytes > readFileSync(join(framework, library)).length);
      assert.ok(load.download_ns > 0 && load.runtime_ns > 0 && load.first_render_ns > 0);
      assert.ok(load.total_ns <= load.end_ns);
      const until = topOf(job.file, '--to', `${Math.floor(load.end_ns / 1e6)}ms`);
      assert.ok(until.rows.some((row) => /WebAssemblyHostBuilder/.test(row.function)));
      assert.equal(until.totalMs('Phases.Work.Loop'), 0);
      assert.match(tracepipe(['report', job.file]).stdout, /started in .*download .*compile .*assemblies .*runtime start .*first render/);
    });

    if (major !== '10') return;
    await t.test('a report by line says why there is none', () => {
      const reasons = tracepipeJson(['report', job.file, 'lines']).rows.map((row) => row.why_no_line);
      assert.deepEqual([...new Set(reasons)], ['in a page']);
    });
    await t.test('dotnet-trace reads the file', () => {
      assert.match(runOk(stock('dotnet-trace'), ['report', job.file, 'topN', '-n', '10']).stdout, /Work\.Loop/);
    });
  });
}

test('a reload into another process goes into the same trace', async (t) => {
  const url = await serveFor(t, site);
  const next = `${url.replace('127.0.0.1', 'localhost')}?rounds=1`;
  const job = await record(t, `${url}?rounds=1&then=${encodeURIComponent(next)}`);
  assert.equal(job.stderr.match(/phase Loop/g).length, 2);
  assertPhases(job);
  assert.equal(tracepipeJson(['report', job.file, 'startup']).rows.length, 2);
});

test("a runtime that fails the check gives V8's profile, and says so", async (t) => {
  const secondInterpreter = `<script>
    const instantiate = WebAssembly.instantiate;
    WebAssembly.instantiate = async (...parameters) => {
      const made = await instantiate(...parameters);
      const memory = (made.instance ?? made).exports.memory;
      const address = (made.instance ?? made).exports.malloc?.(16);
      if (address) new Uint32Array(memory.buffer, address).set([4096, 4096 + 1016 * 1024, 4096 + 1024 * 1024, 4096]);
      return made;
    };
  </script>`;
  const html = readFileSync(join(site, 'index.html'), 'utf8').replace('<div', `${secondInterpreter}<div`);
  const job = await record(t, `${await serveFor(t, site, { 'index.html': html })}?rounds=1`);
  assert.match(job.stderr, /no C# stacks/);
  const top = topOf(job.file);
  assert.deepEqual(top.keys, ['no_managed_stacks']);
  assert.ok(!top.rows.some((row) => row.module === 'Phases'));
  assert.ok(top.totalMs('mono_interp_exec_method') > 0.95 * sum(Object.values(phaseTimes(job.stderr))));
});

test("code that was compiled ahead of time is named from the assemblies in the page's memory", async (t) => {
  // Compiling takes minutes. So the runtime only says that it was, and its functions get symbols of the forms that Mono's compiler writes.
  const compiled = Object.entries({
    Phases_Phases_Work_Loop: 'Phases Phases.Work.Loop',
    Phases_Phases_Order_get_Customer: 'Phases Phases.Order.get_Customer',
    Phases_Phases_Order__ctor_Phases_Order: 'Phases Phases.Order..ctor',
    ut_corlib_System_TimeSpan_Equals_object: 'System.Private.CoreLib System.TimeSpan.Equals',
    corlib_string_Concat_string_string: 'System.Private.CoreLib System.String.Concat',
    System_Private_Uri_System_Uri_InFact_System_Uri_Flags: 'System.Private.Uri System.Uri.InFact',
    aot_instances_System_Span_1_T_DOUBLE_Fill_T_DOUBLE: 'System.Private.CoreLib System.Span`1.Fill',
    Phases_System_Collections_Generic_List_1_Phases_Order_ToArray: 'System.Private.CoreLib System.Collections.Generic.List`1.ToArray',
    aot_instances_System_Collections_Generic_Dictionary_2_ValueCollection_Enumerator_TKey_INT_TValue_REF_MoveNext:
      'System.Private.CoreLib System.Collections.Generic.Dictionary`2+ValueCollection+Enumerator.MoveNext',
    // Either Sort or Add could be the method, and the other part of a type's name.
    Phases_System_Collections_Generic_List_1_Shop_Sort_Add_Shop_Sort: undefined,
    Phases_Phases_Work_Absent: undefined,
    corlib_wrapper_delegate_invoke__Module_invoke_void: 'left out',
    aot_instances_aot_wrapper_gsharedvt_out_sig_i4_i4: 'left out',
  });
  // The map that fits is among several, where `dotnet publish` leaves it.
  const solution = scratch();
  const pack = 'microsoft.netcore.app.runtime.mono.browser-wasm';
  const installed = join(process.env.NUGET_PACKAGES ?? join(homedir(), '.nuget/packages'), pack);
  for (const version of readdirSync(installed)) {
    const from = join(installed, version, 'runtimes/browser-wasm/native/dotnet.native');
    const to = join(solution, 'App/obj/Release', version, 'wasm/for-publish/dotnet.native');
    cpSync(`${from}.wasm`, `${to}.wasm`);
    const symbols = version.startsWith('10.') ? readFileSync(`${from}.js.symbols`, 'utf8') : '';
    writeFileSync(`${to}.js.symbols`, symbols.replace(/^(\d+):.*/gm, (_, index) => `${index}:${compiled[index % compiled.length][0]}`));
  }
  const start = "Blazor.start({ configureRuntime: (dotnet) => dotnet.withEnvironmentVariable('MONO_AOT_MODE', 'aot') })";
  const html = readFileSync(join(site, 'index.html'), 'utf8').replace('.js">', `.js" autostart="false"></script><script>${start}`);
  const job = await record(t, `${await serveFor(t, site, { 'index.html': html })}?rounds=0`, { cwd: solution });

  assert.match(job.stderr, /compiled ahead of time/);
  const rows = topOf(job.file).rows.filter((row) => /^(Phases|System\.|dotnet\.native\.wasm)/.test(row.module));
  const expected = compiled.map(([symbol, name]) => name ?? `dotnet.native.wasm ${symbol}`).filter((name) => name !== 'left out');
  assert.deepEqual(rows.map((row) => `${row.module} ${row.function}`).sort(), expected.sort());
});

test('an ordinary user gets the same, with the sandbox on wherever it can run', async (t) => {
  const home = scratch();
  chmodSync(home, 0o777);
  const [program, browser] = [join(home, 'tracepipe'), join(home, 'chromium')];
  copyFileSync(binary, program);
  copyFileSync(CHROME_BIN, browser);
  cpSync(site, join(home, 'site'), { recursive: true });
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const env = { HOME: home, TMPDIR: home, XDG_CACHE_HOME: home, CHROME_BIN: browser };
  const canSandbox = run(browser, ['--headless', '--dump-dom', 'about:blank'], { env, ...user }).status === 0;

  const job = startRecording(t, join(home, 'site'), { program, file: join(home, 'page.nettrace'), env, ...user });
  assert.equal(await job.exited, 0, job.stderr);
  assert.equal(/sandbox cannot run/.test(job.stderr), !canSandbox);
  t.diagnostic(`the sandbox was ${canSandbox ? 'on' : 'off'}`);
  // This user has no runtime pack, so the runtime's own functions have no names.
  assert.deepEqual(assertPhases(job).keys, process.env.NUGET_PACKAGES ? [] : ['no_wasm_names']);
});
