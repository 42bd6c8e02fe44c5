// Threads that wait, and work that delays nobody.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { listEvents } from '../support/events.mjs';
import { scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { recordScene, startScene, workload } from './support.mjs';

const SAMPLER = 'Microsoft-DotNETCore-SampleProfiler:0:4';

test('threads whose blocking call was inlined count as waiting, in every verb', () => {
  const trace = recordScene('busy-and-waiters', SAMPLER, { DOTNET_TieredCompilation: '0' });
  const top = (...options) => tracepipeJson(['report', trace, 'top', ...options]);
  assert.match(top('--state', 'all').rows[0].function, /WaitAt/, 'the wait is inlined');
  const { rows, samples, notes } = top();
  assert.equal(rows[0].function, 'Reading.Scenes.Busy');
  assert.ok(top('--include', 'WaitAt', '--state', 'waiting').samples > 20 * top('--include', 'WaitAt').samples);
  assert.match(notes.find(({ key }) => key === 'idle_stacks').text, /counts as waiting, as in Reading\.Scenes\.WaitAt/);
  assert.equal(listEvents(trace, '--event', 'Thread/Sample', '--state', 'running').length, samples);
});

test('stack prints alike threads once, with lines', async (t) => {
  const target = await startScene(t, 'waiters');
  const { stdout } = tracepipe(['stack', ...target]);
  const groups = stdout.split('\n\n').filter((group) => group.includes('WaitAt'));
  assert.equal(groups.length, 1);
  assert.match(groups[0], /^5 threads, waiting: (\d+, ){4}\d+ /);
  assert.match(stdout, /lambda_method\d*\(\?,\?/);
  assert.equal(tracepipe(['stack', '--group', 'false', ...target]).stdout.match(/Scenes\.WaitAt/g).length, 5);

  const frames = tracepipeJson(['stack', ...target]).rows.flatMap((row) => row.stack).filter((frame) => frame.function.includes('WaitAt'));
  assert.equal(frames.length, 5);
  const [{ file, line }] = frames;
  assert.match(readFileSync(file, 'utf8').split('\n')[line - 1], /Monitor\.Wait\(gate\)/);
  assert.ok(groups[0].includes(`  Scenes.cs:${line}\n`));
});

test('compilation in the background is not what a warm program waits for', () => {
  const trace = recordScene('warm', 'Microsoft-Windows-DotNETRuntime:0x19:5');
  const compiled = listEvents(trace, '--event', 'Method/JittingStarted');
  const finding = (...options) => tracepipeJson(['report', trace, ...options]).highlights.find(({ view }) => view === 'jit').text;
  assert.match(finding(), /compiled in .*; the program waited for .* of it\.$/);
  const worker = compiled.findLast((event) => event.thread !== event.pid).thread;
  assert.match(finding('--thread', `${worker}`), /all in the background\.$/);
  // One short pause delays the program more than all of that.
  const views = tracepipeJson(['report', trace, '--thread', `${worker}`]).highlights.map(({ view }) => view);
  assert.deepEqual(views.filter((view) => view === 'gc' || view === 'jit'), ['gc', 'jit']);
});

test('nor does it lead the summary as the hottest function', () => {
  const trace = join(scratch(), 'warm.nettrace');
  tracepipe(['collect', '--sampler', 'os', '-o', trace, '--', 'dotnet', workload, 'warm']);
  const { thread } = tracepipeJson(['report', trace, 'threads']).rows.find(({ name }) => name.startsWith('.NET Tiered'));
  const { highlights, rows } = tracepipeJson(['report', trace, '--thread', `${thread}`]);
  assert.equal(rows[0].function, '[JIT]');
  assert.doesNotMatch(highlights[0].text, /JIT|compiled/);
});

test('events leaves out our bookkeeping unless asked, and gives it no thread', () => {
  const trace = join(scratch(), 'own.nettrace');
  tracepipe(['collect', '-o', trace, '--', 'dotnet', workload, 'grow']);
  const isOurs = (event) => event.provider === 'Tracepipe';
  assert.doesNotMatch(tracepipe(['events', trace]).stdout, / Tracepipe /);
  const all = listEvents(trace, '--all');
  assert.equal(all.length, tracepipeJson(['info', trace]).events);
  assert.deepEqual(listEvents(trace, '--provider', 'Tracepipe'), all.filter(isOurs));
  assert.equal(all.find((event) => event.name === 'ThreadName').thread, null);
  for (const args of [['events', trace, '--all'], ['convert', trace, '--format', 'csv', '-o', '-']])
    assert.doesNotMatch(tracepipe(args).stdout, /^(\S+s +|\s+\S+s +|\d+,\d+,)4294967295/m);
});
