// An empty report must say whether the recording or a filter is the reason.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { first, save, simple } from '../formats/traces.mjs';
import { root, tracepipe } from '../support/tool.mjs';

const shop = join(root, 'examples/shop/demo.nettrace.gz');
const bare = save(simple({}).events([first({})]).end());

for (const view of ['gc', 'counters', 'jit', 'exceptions', 'contention']) {
  test(`report ${view} blames the right one`, () => {
    assert.match(tracepipe(['report', shop, view, '--from', '1h']).stdout, /^No .* match\. Try it without the filters/m);
    assert.match(tracepipe(['report', bare, view]).stdout, /^No .* found\..* --\w+/m);
  });
}
