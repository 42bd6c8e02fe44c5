// Several traces as one recording, and the times that belong to each process.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync, gzipSync } from 'node:zlib';
import { runOk, scratch, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { collection, EPOCH, fileOf, folderOf, processTrace, selfMs, waitStart, waitStop } from './synthetic.mjs';

const MS = 1e6;
const report = (...args) => tracepipeJson(['report', ...args]);
const top = (...args) => selfMs(report(...args, 'top'));

const build = folderOf({
  'build.nettrace': processTrace({ pid: 10, command: 'dotnet build', work: [['Cli!Cli.Main', 1000]], more: collection(100, 10) }),
  'build.11.nettrace.gz': gzipSync(processTrace({
    pid: 11, startMs: 2000, command: '"/usr/share/dotnet/dotnet" exec "/my sdk/csc.dll" a.cs', more: collection(500, 30),
    work: [['Cli!Cli.Main', 500], ['Cli!Cli.Main;Csc!Csc.Parse', 2500]],
  })),
  'notes.txt': 'not a trace',
});

const CHUNK_MS = 1000;
const chunk = (index, pid = 7) => processTrace({ pid, startMs: index * CHUNK_MS, work: [[`App!App.Step${index}`, CHUNK_MS]] });
const chunks = () => folderOf(Object.fromEntries([0, 1, 2, 3, 4, 5].map((i) => [`${5 - i}.nettrace`, chunk(i)])));

function pageData(...args) {
  const html = tracepipe(['view', ...args, '-o', '-']).stdout;
  return JSON.parse(gunzipSync(Buffer.from(/H4sI[\w+/]+/.exec(html)[0], 'base64')));
}

function pprof(...args) {
  const path = join(scratch(), 'out.pb.gz');
  tracepipe(['convert', ...args, '--format', 'pprof', '-o', path]);
  return runOk('go', ['tool', 'pprof', '-raw', path]).stdout;
}

test('a folder merges by names, and each process has a row', () => {
  assert.deepEqual(top(build), { 'Csc.Parse': 2500, 'Cli.Main': 1500 });
  assert.deepEqual(top(join(build, 'build.11.nettrace.gz'), join(build, 'build.nettrace')), top(build));
  assert.deepEqual(top(join(build, 'build*')), top(build));
  const rows = report(build, 'processes').rows.map((row) => [row.pid, row.name, row.start_ns / MS, row.duration_ns / MS, row.cpu_ns / MS, row.function]);
  assert.deepEqual(rows, [[11, 'csc', 2000, 3000, 3000, 'Csc.Parse'], [10, 'dotnet', 0, 1000, 1000, 'Cli.Main']]);
  assert.match(tracepipe(['report', build]).stdout, /2 processes\n.*\n +11 +csc +3.00 s +75.0%.*Csc.Parse[^]*Next: .* --process 11/);
});

test('the next command quotes a path as sh, cmd and PowerShell all read it', () => {
  const cwd = folderOf({ 'my app.nettrace': chunk(0), '$1.nettrace': chunk(0) });
  assert.match(tracepipe(['report', 'my app.nettrace'], { cwd }).stdout, /^my app.nettrace: [^]*Next: tracepipe report "my app.nettrace" /);
  assert.match(tracepipe(['report', '$1.nettrace'], { cwd }).stdout, /Next: tracepipe report '\$1.nettrace' /);
  for (const args of [['events', '--provider', 'None'], ['slice', '--provider', 'None', '-o', 'out.nettrace']]) {
    assert.match(tracepipe([...args, 'my app.nettrace'], { cwd }).stderr, /`tracepipe info "my app.nettrace"`/);
  }
  assert.match(tryTracepipe(['report', 'my app.nettrace', 'source', 'None'], { cwd }).stderr, /`tracepipe report "my app.nettrace" top`/);
});

test('--process takes a pid or a name, and says what there is', () => {
  for (const choice of ['11', 'CSC', 'c*', '*.cs']) assert.deepEqual(top(build, '--process', choice), { 'Csc.Parse': 2500, 'Cli.Main': 500 });
  assert.match(tracepipe(['report', build, '--process', 'c*']).stdout, /Next: tracepipe report \S+ --process "c\*" \w+/);
  const wrong = tryTracepipe(['report', build, '--process', 'vbc']);
  assert.equal(wrong.status, 2);
  assert.match(wrong.stderr, /no process matches --process. The recording has dotnet, csc/);
});

test('times count from the earliest start, from the end, or by the clock', () => {
  const expected = { 'Cli.Main': 250, 'Csc.Parse': 500 };
  assert.deepEqual(top(build, '--from', '2250ms', '--to', '3s'), expected);
  assert.deepEqual(top(build, '--process', '11', '--from', '2250ms', '--to', '3s'), expected);
  assert.deepEqual(top(build, '--from', '-2750ms', '--to', '-2s'), expected);
  assert.deepEqual(top(build, '--from', '2026-03-14T15:00:02.25Z', '--to', '2026-03-14 17:00:03 +02:00'), expected);
  const local = tracepipeJson(['report', build, 'top', '--from', '2026-03-14 10:00:02.250', '--to', '2026-03-14T15:00:03 UTC'], { env: { TZ: 'EST5' } });
  assert.deepEqual(selfMs(local), expected);
});

test('a date is taken as alerts, dashboards and the names of chunks give it', () => {
  const second = Date.parse(EPOCH) / 1000 + 4;
  for (const from of ['2026-03-14 15:00:04 +0000 UTC', '2026-03-14 16:00:04.000 +0100 CET', '2026-03-14 15:00:04 GMT', '20260314T150004Z',
    `${second}`, `${second}.000`, `${second}000`]) {
    assert.deepEqual(top(build, '--from', from), { 'Csc.Parse': 1000 }, from);
  }
  for (const from of ['2026-03-14 16:00:04 CET', '2026-03-14', '2026-3-14T15:00Z']) assert.equal(tryTracepipe(['report', build, '--from', from]).status, 3, from);
});

test('for a time of day, the date that is offered selects that moment', () => {
  for (const [TZ, time, meant] of [['CET-1', '16:00:04', '2026-03-14T16:00:04'], ['NZDT-13', '4:00:04', '2026-03-15T04:00:04'], ['EST5', '15:00:04', '2026-03-14T15:00:04Z']]) {
    const env = { TZ };
    assert.deepEqual(selfMs(tracepipeJson(['report', build, 'top', '--from', meant], { env })), { 'Csc.Parse': 1000 });
    assert.ok(tryTracepipe(['report', build, '--from', time], { env }).stderr.includes(`--from ${meant}. `), TZ);
    assert.ok(tracepipeJson(['report', build, 'top', '--to', time], { env }).notes[0].text.includes(`--to ${meant} `), TZ);
  }
});

test('a copy or a slice beside its original is pointed out', () => {
  const folder = folderOf({ 'app.nettrace': chunk(0), 'other.nettrace': chunk(0, 8) });
  const keys = () => report(folder, 'top').notes.map((note) => note.key);
  assert.deepEqual(keys(), []);
  tracepipe(['slice', join(folder, 'app.nettrace'), '--to', '100ms', '-o', join(folder, 'spike.nettrace')]);
  assert.deepEqual(keys(), ['same_recording']);
  assert.match(tracepipe(['report', folder]).stdout, /app.nettrace and \S+spike.nettrace come from one recording/);
});

test('a time that misses the recording is explained', () => {
  for (const [from, status, pattern] of [
    ['15:00:02', 2, /counts from the start.*--from 2026-03-14T15:00:02Z?\. .*runs from 2026-03-14T15:00:00.000Z to 2026-03-14T15:00:05.000Z/],
    ['2026-03-15T00:00Z', 2, /the recording runs from 2026-03-14T15:00:00.000Z/],
    ['2026-02-30T00:00Z', 3, /--from takes a time such as/],
  ]) {
    const result = tryTracepipe(['report', build, '--from', from]);
    assert.equal(result.status, status, from);
    assert.match(result.stderr, pattern);
  }
  assert.ok(report(build, 'top', '--from', '1h').notes.some((note) => note.key === 'past_the_end'));
  assert.match(tryTracepipe(['report', '-', '--from', '-1s'], { input: chunk(0) }).stderr, /can be read only once/);
});

test('a pause counts although the recording ends just before its restart', () => {
  const more = [...collection(100, 10), ...collection(990, 7, 2).slice(0, -1)];
  const gc = report(fileOf({ work: [['App!App.Main', 1000]], more }), 'gc');
  assert.deepEqual([gc.pauses, gc.pause_ns / MS, gc.rows.map((row) => row.pause_ns / MS)], [2, 17, [10, 7]]);
});

test('collections of all processes add up, over the time that each lived', () => {
  const gc = report(build, 'gc');
  assert.deepEqual([gc.collections, gc.pause_ns / MS, gc.duration_ns / MS], [2, 40, 4000]);
  assert.deepEqual(gc.rows.map((row) => [row.pid, row.time_ns / MS]), [[11, 2500], [10, 100]]);
  assert.deepEqual(report(build, 'threads').rows.map((row) => row.pid), [11, 10]);
});

test('chunks are one process', () => {
  const folder = chunks();
  const rows = report(folder, 'processes').rows;
  assert.deepEqual(rows.map((row) => [row.pid, row.files, row.duration_ns / MS, row.cpu_ns / MS]), [[7, 6, 6000, 6000]]);
  assert.equal(report(folder, 'threads').rows.length, 1);
  const joined = join(scratch(), 'joined.nettrace');
  tracepipe(['slice', folder, '--from', '1500ms', '--to', '3s', '-o', joined]);
  assert.deepEqual(top(joined), { 'App.Step1': 500, 'App.Step2': 1000 });
  assert.notEqual(tryTracepipe(['slice', folder, '-o', join(folder, '2.nettrace')]).status, 0, 'it would replace an input');
  assert.match(tryTracepipe(['slice', build, '-o', joined]).stderr, /only if they are of one process/);
});

test('chunks outside the times are not read', () => {
  const folder = chunks();
  for (const name of ['5.nettrace', '4.nettrace', '0.nettrace']) writeFileSync(join(folder, name), readFileSync(join(folder, name)).subarray(0, 3000));
  const result = report(folder, 'top', '--from', '3500ms', '--to', '4s', '--strict');
  assert.deepEqual(selfMs(result), { 'App.Step3': 500 });
  assert.match(result.notes.find((note) => note.key === 'skipped_files').text, /^4 of the 6/);
  assert.equal(tryTracepipe(['report', folder, '--strict']).status, 2);
});

test('processes of two containers stay apart, though they have one pid', () => {
  const pod = (startMs, more) => processTrace({ pid: 1, startMs, work: [['App!App.Main', 5000]], more });
  const folder = folderOf({ 'a.nettrace': pod(0, collection(1000, 100)), 'b.nettrace': pod(1000, collection(50, 100)) });
  assert.equal(report(folder, 'processes').rows.length, 2);
  assert.deepEqual(top(folder, '--from', '3s'), { 'App.Main': 5000 });
  assert.equal(report(folder, 'gc').pause_ns / MS, 200);
});

test('a bad file in a folder is left out and noted; one that is named is an error', () => {
  const folder = folderOf({ 'good.nettrace': chunk(0), 'empty.nettrace': '' });
  const result = report(folder, 'top');
  assert.deepEqual([selfMs(result), result.complete, result.notes[0].key], [{ 'App.Step0': 1000 }, false, 'unread_files']);
  assert.equal(tryTracepipe(['report', join(folder, 'good.nettrace'), join(folder, 'empty.nettrace')]).status, 2);
  assert.match(tryTracepipe(['report', folderOf({})]).stderr, /is a folder with no trace in it/);
  assert.match(tryTracepipe(['report', folder, 'topp']).stderr, /Did you mean 'top'/);
});

test('exports, the page and diff take a folder', () => {
  assert.match(pprof(build), /process:\[csc\]/);
  const { traceEvents } = JSON.parse(tracepipe(['convert', build, '--format', 'chromium', '-o', '-']).stdout);
  assert.deepEqual(traceEvents.filter((event) => event.name === 'process_name').map((event) => [event.pid, event.args.name]), [[11, 'csc'], [10, 'dotnet']]);
  assert.equal(traceEvents.find((event) => event.name === 'Csc.Parse').ts, 2_500_000);
  assert.deepEqual(pageData(build).processes.map((process) => process.name), ['dotnet', 'csc']);
  tracepipe(['view', `${build}/`]);
  assert.ok(existsSync(`${build}.html`));
  assert.equal(tracepipeJson(['diff', chunks(), build, '--scale', 'none']).total.after / MS, 4000);
});

test("a length leaves out the time before a child began, and the closing rundown", () => {
  const child = fileOf({ idleMs: 100_000, work: [['App!App.Main', 2000]], more: collection(100_500, 200), rundownMs: 1500 });
  assert.equal(tracepipeJson(['info', child]).duration_ns / MS, 2000);
  assert.equal(report(child).duration_ns / MS, 2000);
  assert.equal(report(child, 'gc').paused_share, 0.1);
  const page = pageData(child);
  assert.deepEqual([page.start_ns / MS, page.duration_ns / MS], [100_000, 2000]);
  assert.match(pprof(child), /Time: 2026-03-14 .*:01:40 .*\nDuration: 2s/);
  assert.match(pprof(child, '--from', '101s'), /Time: 2026-03-14 .*:01:41 .*\nDuration: 1s/);
});

test('a wait is not paired across lost events, in whichever session it was written', () => {
  for (const capture of [100, 2 ** 32 + 100]) {
    const more = [waitStart(10, { capture }), waitStop(900, 0, { capture, lostBefore: 2 }), waitStart(950, { capture }), waitStop(955, 5, { capture })];
    const waits = report(fileOf({ work: [['App!App.Main', 1000]], more }), 'contention');
    assert.deepEqual([waits.waits, waits.wait_ns / MS, waits.lost], [1, 5, 2]);
  }
});

test('a wait that spans two chunks counts its time once', () => {
  const part = (index, more) => processTrace({ startMs: index * CHUNK_MS, work: [['App!App.Main', CHUNK_MS]], more });
  const folder = folderOf({ 'a.nettrace': part(0, [waitStart(900)]), 'b.nettrace': part(1, [waitStop(200, 300)]) });
  assert.equal(report(folder, 'contention').wait_ns / MS, 300);
});
