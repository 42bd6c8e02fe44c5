// DWARF lines and inlined frames.
import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import { assertNear, project, root, scratch, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { RATE, lineOf, selfAt } from './support.mjs';

const SOURCE = join(root, 'tests/lines/native/work.cpp');
const home = scratch();
const [program, trace] = [join(home, 'work'), join(home, 'work.nettrace')];
let built;

before(() => {
  built = project('tests/lines/native');
  cpSync(join(built, 'work'), program);
  tracepipe(['collect', '-o', trace, '--sampler', 'os', ...RATE, '--', program]);
});

const heavyShare = (...options) =>
  selfAt(tracepipeJson(['report', trace, 'lines', ...options]).rows, lineOf('native 75%', SOURCE), 'work.cpp');

test('each inlined frame has its name and its line', () => {
  const { rows } = tracepipeJson(['report', trace, 'lines']);
  const at = (comment) => rows.find((row) => row.file === SOURCE && row.line === lineOf(comment, SOURCE));
  const [heavy, light] = [at('native 75%'), at('native 25%')];
  assertNear(heavy.self / (heavy.self + light.self), 0.75, 0.03, 'the heavy line');
  for (const [comment, name] of [['native 75%', 'inner'], ['middle call', 'middle'], ['outer call', 'outer']]) {
    assert.equal(at(comment).function, `shop::${name}`);
    assertNear(at(comment).total, heavy.total, 0.005, `the total of ${name}`);
  }
  assert.match(tracepipe(['report', trace, 'source', 'outer']).stdout, /no checksum[^]*uint64_t outer[^]*% +\d+ .*native 25%/);
});

test('a stripped program takes its lines from --symbols', () => {
  cpSync(join(built, 'stripped'), program);
  assert.match(tracepipe(['report', trace, 'lines']).stdout, /has no line \(no DWARF, as in work\)\. Build with -g/);
  const symbols = scratch();
  cpSync(join(built, 'work.debug'), join(symbols, 'work.debug'));
  assert.ok(heavyShare('--symbols', symbols) > 0.6);
});

test('a rebuilt program is named and not used', () => {
  cpSync(join(built, 'other'), program);
  assert.match(tracepipe(['report', trace, 'lines']).stderr, new RegExp(`${program} does not match the work that ran`));
  assert.equal(heavyShare(), 0);
});
