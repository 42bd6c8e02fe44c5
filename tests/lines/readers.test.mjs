// Our readers of assemblies and PDBs against System.Reflection.Metadata.
import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { judge } from '../support/judge.mjs';
import { preset, project, runOk, scratch, stock } from '../support/tool.mjs';

const dumper = join(preset('release', 'pdb_dump'), 'pdb_dump');
const workload = join(project('tests/lines/workload'), 'workload.dll');
const pdbOf = (assembly) => assembly.replace(/\.dll$/, '.pdb');
const dump = (assembly) =>
  JSON.parse(runOk(dumper, [assembly, pdbOf(assembly)].filter((path, i) => i === 0 || (path !== assembly && existsSync(path)))).stdout);

/** Compares every assembly, and returns what the judge read. */
function compare(assemblies) {
  const expected = judge('pdb', ...assemblies);
  assert.equal(expected.length, assemblies.length);
  assemblies.forEach((assembly, i) => assert.deepEqual(dump(assembly), expected[i], assembly));
  return expected;
}

test('every method of the stock tools and their libraries has the same points', (t) => {
  const store = stock('.store');
  const paths = readdirSync(store, { recursive: true }).filter((path) => /\/tools\/[^/]+\/any\/[^/]+\.dll$/.test(path));
  const distinct = new Map(paths.map((path) => [basename(path), join(store, path)]));
  const read = compare([...distinct.values(), workload]).filter((assembly) => assembly.documents);
  const methods = read.flatMap((assembly) => assembly.methods);
  t.diagnostic(`${read.length} PDBs, ${methods.length} methods`);
  assert.ok(read.length >= 7 && methods.length > 2500);
  assert.ok(methods.some((method) => / \d+:\d+:0-0/.test(method)), 'no hidden point was compared');
  assert.ok(methods.some((method) => new Set(method.match(/:\d+:/g)).size > 1), 'no method spans two files');
});

test('the tables of a large ReadyToRun image are laid out the same', () => {
  const [core] = compare([join(project('tests/lines/published'), 'folder/System.Private.CoreLib.dll')]);
  assert.ok(core.methods.length > 30000);
});

test('Webcil from the WebAssembly SDK reads as the assembly that it was made from', () => {
  for (const name of ['workload.wasm', 'workload.webcil']) {
    const converted = join(scratch(), name);
    runOk('dotnet', [workload, 'webcil', workload, converted]);
    assert.deepEqual(dump(converted), dump(workload), name);
  }
});
