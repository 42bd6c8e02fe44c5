import assert from 'node:assert/strict';
import { test } from 'node:test';
import { corpus, tracepipeJson } from '../support/tool.mjs';

test('a trace that lost the end of its rundown says so, and tells its unnamed code apart', () => {
  const { rows, notes } = tracepipeJson(['report', corpus('dotnetdiag-net5-webapp.nettrace'), 'top', '--state', 'all']);
  assert.ok(notes.some((note) => note.key === 'cut_rundown'));
  const unnamed = rows.map((row) => row.function).filter((name) => name.startsWith('['));
  assert.ok(unnamed.length > 10 && !unnamed.includes('[unknown]'), unnamed.join());
  assert.match(unnamed[0], /^\[unknown\] 0x[0-9a-f]+$/);
});
