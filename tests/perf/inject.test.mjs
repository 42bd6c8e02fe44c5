// `perf inject`, on what stock perf and the runtime wrote by themselves.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import { assertKnownCosts, lineOf } from '../lines/support.mjs';
import { project, runOk, scratch, tracepipe, tryTracepipe } from '../support/tool.mjs';
import { MULTIPLY, perfAnnotate, perfLines, perfMethod } from './support.mjs';

const home = scratch();
const options = { cwd: home, env: { HOME: home } };
const inject = (...args) => tracepipe(['perf', 'inject', '-o', 'out.data', ...args], options);
const read = (name) => readFileSync(join(home, name));
let dump;

before(() => {
  const env = {
    HOME: home,
    DOTNET_EnableEventPipe: '1',
    DOTNET_EventPipeOutputPath: join(home, 'app.nettrace'),
    DOTNET_EventPipeConfig: 'Microsoft-Windows-DotNETRuntime:0x20018:5',
    DOTNET_PerfMapEnabled: '2',
    DOTNET_PerfMapStubGranularity: '4',
    DOTNET_PerfMapJitDumpPath: home,
  };
  // Two events, so that records carry ids and differ in layout.
  const events = ['-e', 'cpu-clock/freq=10000,call-graph=fp/', '-e', 'page-faults/period=100000000/'];
  runOk('perf', ['record', '-k', '1', ...events, 'dotnet', join(project('examples/lines'), 'lines.dll'), '0.5', 'plain'], { cwd: home, env });
  dump = readdirSync(home).find((name) => name.endsWith('.dump'));
});

/** Asserts that the arguments are refused, and that nothing was written. */
function assertRefused(args, complaint) {
  const { status, stderr } = tryTracepipe(['perf', 'inject', '-o', 'refused.data', ...args], options);
  assert.equal(status, 2, stderr);
  assert.match(stderr, complaint);
  assert.ok(!existsSync(join(home, 'refused.data')));
}

test('a trace gives the lines, and the jitdump that perf saw gives the instructions', () => {
  const original = read('perf.data');
  assert.doesNotMatch(inject('app.nettrace').stderr, /warning/);
  assertKnownCosts(perfLines('out.data', options), ['plain'], 0.05);
  assert.match(perfAnnotate('out.data', 'Lines.Work.Plain', options), new RegExp(`plain 75%[^]*${MULTIPLY.source}`));
  assert.deepEqual(read('perf.data'), original);
});

test('a jitdump alone gives names and instructions, and says why there are no lines', () => {
  assert.match(inject(dump).stderr, /have no line \(no IL map\)/);
  assert.ok(perfMethod('out.data', 'Lines.Work.Plain', options) > 0.8);
  assert.match(perfAnnotate('out.data', 'Lines.Work.Plain', options), MULTIPLY);
});

test('a trace alone gives lines, and says that the instructions are missing', (t) => {
  renameSync(join(home, dump), join(home, 'away'));
  t.after(() => renameSync(join(home, 'away'), join(home, dump)));
  assert.match(inject('app.nettrace').stderr, /no jitdump has the instructions of \d+ methods/);
  assert.ok(perfLines('out.data', options)(lineOf('plain 75%')) > 0.6);
  assertRefused([], /nothing describes the managed code in perf\.data/);
});

test('a cut jitdump is used as far as it goes, and a damaged one is refused', () => {
  const bytes = read(dump);
  writeFileSync(join(home, 'bad.dump'), bytes.subarray(0, bytes.length - 3));
  assert.match(inject('bad.dump').stderr, /bad\.dump: it ends inside a record/);
  assert.ok(perfMethod('out.data', 'Lines.Work.Plain', options) > 0.8);
  assertRefused(['--strict', 'bad.dump'], /ends inside a record/);

  const [FIRST_RECORD_SIZE, FIRST_CODE_SIZE] = [44, 80];
  for (const [damaged, complaint] of [
    [bytes.subarray(0, 20), /header is incomplete/],
    [Buffer.from(bytes).fill(0, 0, 4), /does not start as a jitdump does/],
    [Buffer.from(bytes).fill(0, FIRST_RECORD_SIZE, FIRST_RECORD_SIZE + 4), /shorter than its own header, at offset 40/],
    [Buffer.from(bytes).fill(0x7f, FIRST_CODE_SIZE, FIRST_CODE_SIZE + 8), /overruns its record, at offset 40/],
  ]) {
    writeFileSync(join(home, 'bad.dump'), damaged);
    assertRefused(['bad.dump'], new RegExp(`bad\\.dump is a damaged jitdump: .*${complaint.source}`));
  }
});

test('a damaged perf.data is refused, with the cause', () => {
  const bytes = read('perf.data');
  const [RECORDS_OFFSET, RECORDS_SIZE] = [40, 48];
  const records = Number(bytes.readBigUInt64LE(RECORDS_OFFSET));
  for (const [damaged, complaint] of [
    ['', /is not a perf\.data file/],
    [bytes.subarray(0, bytes.length >> 1), /is damaged or cut short: its records do not fit/],
    [bytes.subarray(0, bytes.length - 300), /its closing sections do not fit/],
    [Buffer.from(bytes).fill(0, RECORDS_SIZE, RECORDS_SIZE + 8), /perf did not finish writing it/],
    [Buffer.from(bytes).fill(0, records, records + 8), new RegExp(`the record at offset ${records} cannot be read`)],
  ]) {
    writeFileSync(join(home, 'bad.data'), damaged);
    assertRefused(['-i', 'bad.data', 'app.nettrace'], complaint);
  }
});

test('recordings that cannot be joined are refused, with the remedy', () => {
  for (const [flags, complaint] of [
    [[], /Record with `perf record -k 1`/],
    [['-k', '1', '-z'], /Record without -z/],
    [['-k', '1'], /has nothing of process \d+\. Give a trace or a jitdump of the same run/],
  ]) {
    runOk('perf', ['record', ...flags, '-o', 'other.data', 'true'], options);
    assertRefused(['-i', 'other.data', 'app.nettrace'], complaint);
  }
});
