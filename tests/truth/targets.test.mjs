// Targets that are easily left without samples or names.
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { binary, cache, runOk, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { build, judge, record } from './check.mjs';

const built = build(3, join(cache, 'dotnet6/lib/dotnet/dotnet'));
const asRoot = process.getuid() === 0 ? [] : ['sudo', '-n'];
const NOBODY = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

test('a launch on .NET 6 has its names and its callers', () => {
  const trace = record(built, 'tiered', 1);
  assert.ok(tracepipeJson(['report', trace, 'top']).named_share >= 0.99);
  const result = judge(built.program, trace);
  assert.ok(result.generated > 0.3 && result.whole >= 0.99, `${result.whole} have every caller:\n${result.faults.callers}`);
});

const AHEAD = ['unshare', ...(process.getuid() === 0 ? [] : ['--map-current-user', '--keep-caps']), '--time', '--monotonic', '5000'];
for (const [who, before, after] of [['target', [], AHEAD], ['recorder', AHEAD, []]]) {
  test(`samples and events share a clock when the ${who} is in a time namespace`, () => {
    const trace = join(scratch(), 'out.nettrace');
    const [command, ...args] = [...before, binary, 'collect', '-o', trace, '--', ...after, built.host, built.plain, '0.5'];
    runOk(command, args);
    const report = tracepipeJson(['report', trace, 'top']);
    assert.ok(report.samples > 150 && report.named_share >= 0.99, `${report.named_share} of ${report.samples} samples are named`);
    assert.ok(tracepipeJson(['report', trace, 'processes']).rows[0].duration_ns < 1000e9);
  });
}

test('a program with file capabilities cannot be sampled, and the recording and its report say why', () => {
  const folder = scratch();
  chmodSync(folder, 0o777);
  const [tool, program, trace] = ['tracepipe', 'sleep', 'out.nettrace'].map((name) => join(folder, name));
  copyFileSync(binary, tool);
  copyFileSync('/bin/sleep', program);
  const [command, ...args] = [...asRoot, '/usr/sbin/setcap', 'cap_net_bind_service+ep', program];
  runOk(command, args);
  const { stderr } = runOk(tool, ['collect', '-o', trace, '--duration', '1s', '--', program, '100'], { ...NOBODY, env: { HOME: folder } });
  assert.match(stderr, /file capabilities/);
  const report = tracepipe(['report', trace]);
  assert.match(report.stdout + report.stderr, /file capabilities/);
});
