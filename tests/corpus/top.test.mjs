// `report topN` against what dotnet-trace made of other people's traces.
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { assertNear, corpus, tracepipeJson } from '../support/tool.mjs';

const expected = JSON.parse(readFileSync(corpus('expected.json'), 'utf8'));

for (const [file, { topN }] of Object.entries(expected).filter(([, facts]) => facts.topN)) {
  test(`${file} has the stock tool's shares`, () => {
    const { rows } = tracepipeJson(['report', corpus(file), 'topN']);
    for (const { function: name, self } of topN) {
      assertNear(rows.find((row) => row.function === name).self, self, 0.001, name);
    }
  });
}
