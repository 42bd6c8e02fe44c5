// Apps that cannot be traced as they were built.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { listen } from '../support/page.mjs';
import { project, scratch, tryTracepipe } from '../support/tool.mjs';
import { app, openTab } from './shop.mjs';

const DIAGNOSTICS = /<EnableDiagnostics>true<\/EnableDiagnostics>/;
const collect = (folder) => ['collect', '--browser', '--serve', folder, '-o', join(scratch(), 'app.nettrace')];

test('a stock app is told which properties to add', async (t) => {
  const published = scratch();
  cpSync(join(project('tests/page/phases'), '10/wwwroot'), join(published, 'wwwroot'), { recursive: true });

  const result = tryTracepipe([...collect(published), '--listen', '127.0.0.1:0']);
  assert.equal(result.status, 1);
  assert.match(result.stderr, DIAGNOSTICS);

  // Publishing leaves the files of an earlier build behind, and then only the page can tell.
  writeFileSync(join(published, 'wwwroot/_framework/dotnet.diagnostics.earlier.js'), '');
  const job = await listen(t, collect(published));
  await openTab(t, job.url);
  assert.equal(await job.exited, 1);
  assert.match(job.stderr, DIAGNOSTICS);
});

test('an app without instrumentation is told which property to add', async (t) => {
  // The property does nothing but put a variable into dotnet.js, so renaming that spares a relink.
  const copy = scratch();
  cpSync(app, copy, { recursive: true });
  const edit = (name, from, to) => writeFileSync(join(copy, name), readFileSync(join(copy, name), 'utf8').replaceAll(from, to));
  const loader = readdirSync(join(copy, '_framework')).find((name) => /^dotnet\.\w+\.js$/.test(name));
  edit(`_framework/${loader}`, 'DOTNET_WasmPerformanceInstrumentation', 'UNUSED');
  edit('index.html', 'integrity', 'unchecked');

  const job = await listen(t, collect(copy));
  await openTab(t, job.url);
  assert.equal(await job.exited, 2);
  assert.match(job.stderr, /<WasmPerformanceInstrumentation>all</);
});
