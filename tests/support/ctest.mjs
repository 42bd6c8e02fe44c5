// Builds and runs the C tests of one CMake preset.
import { availableParallelism } from 'node:os';
import { preset, runOk } from './tool.mjs';

export function passesUnitTests(t, presetName) {
  const folder = preset(presetName, 'unit_tests');
  const ctest = ['ctest', '--test-dir', folder, '--output-on-failure', '--no-tests=error', `-j${availableParallelism()}`];
  // Older sanitizer runtimes cannot cope with the address randomisation of newer kernels.
  const { stdout } = runOk('setarch', ['-R', ...ctest], { timeout: 900_000 });
  t.diagnostic(/\d+% tests passed.*/.exec(stdout)[0]);
}
