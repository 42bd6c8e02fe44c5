// The C tests, as released and under each sanitizer.
import { availableParallelism } from 'node:os';
import { test } from 'node:test';
import { preset, runOk } from '../support/tool.mjs';

for (const name of ['release', 'asan', 'tsan']) {
  test(`the C tests pass in the ${name} build`, (t) => {
    const folder = preset(name, 'unit_tests');
    const ctest = ['ctest', '--test-dir', folder, '--output-on-failure', '--no-tests=error', `-j${availableParallelism()}`];
    // Older sanitizer runtimes cannot cope with the address randomisation of newer kernels.
    const { stdout } = runOk('setarch', ['-R', ...ctest], { timeout: 900_000 });
    t.diagnostic(/\d+% tests passed.*/.exec(stdout)[0]);
  });
}
