// The C tests, as released and under each sanitizer.
import { test } from 'node:test';
import { passesUnitTests } from '../support/ctest.mjs';

for (const name of ['release', 'asan', 'tsan']) {
  test(`the C tests pass in the ${name} build`, (t) => passesUnitTests(t, name));
}
