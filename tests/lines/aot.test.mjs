// A Native AOT program reads like C#.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { letWork, project, root, scratch, startFor, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { lineOf } from './support.mjs';

const SOURCE = join(root, 'tests/lines/calls/Program.cs');
const program = join(project('tests/lines/compiled'), 'native/calls');

function record(options, app = [program]) {
  const trace = join(scratch(), 'aot.nettrace');
  tracepipe(['collect', '-o', trace, ...options, '--', ...app, '8000']);
  return (...args) => tracepipeJson(['report', trace, ...args]);
}

test('methods have their C# names, and are found by those and by their symbols', () => {
  const report = record(['--sampler', 'os', '--rate', '4000']);
  const { rows } = report('top');
  assert.deepEqual([rows[0].function, rows[0].module], ['Calls.Work.Spin', 'calls']);
  for (const name of ['Calls.Work.Resumes', 'Calls.Work.Nests.Local', 'Calls.Work.Nests.lambda#2', 'Calls.Square.Area'])
    assert.ok(rows.some((row) => row.function === name), name);
  assert.equal(rows.find((row) => row.function.startsWith('System.Threading.ExecutionContext.')).module, 'System.Private.CoreLib');

  for (const name of ['Work.Fifth', 'calls_Calls_Work__Fifth'])
    assert.equal(report('top', '--include', name).rows.find((row) => row.function === 'Calls.Work.Fifth').total, 1);
  assert.equal(report('source', 'Work.Spin', '-n', '1').rows[0].line, lineOf('spin', SOURCE));
  assert.equal(report('lines').rows.find((row) => row.function.endsWith('StartupCodeMain')).why_no_line, 'generated code');
});

test('allocated types have their names, from the symbols wherever they are', () => {
  // The runtime's event at times has stray characters after the path.
  const stripped = join(scratch(), 'calls1ℂ');
  cpSync(program, stripped);
  const report = record(['--profile', 'gc-verbose'], ['bash', '-c', 'exec -a calls "$0" "$1"', stripped]);
  assert.match(report('alloc').notes.map((note) => note.text).join(), /calls is a Native AOT program, whose names are in calls\.dbg/);
  const types = report('alloc', '--symbols', dirname(program)).rows.slice(0, 3).map((row) => row.type);
  assert.deepEqual(types.sort(), ['Calls.Label', 'Calls.Parcel', 'System.Byte[]']);
});

test('`stack` names the frames of a program that was started by a relative path', async (t) => {
  const job = startFor(t, './calls', ['1000000000'], { cwd: dirname(program) });
  await job.waitFor(/Working/);
  await letWork(job.pid, 0.1);
  const { stdout } = tracepipe(['stack', '-p', String(job.pid)]);
  assert.match(stdout, /calls!Calls\.Program\.Main +Program\.cs:\d+/);
  assert.match(stdout, /calls!Calls\.Work\.HoldLock/);
  assert.doesNotMatch(stdout, /\[unknown\]/);
});
