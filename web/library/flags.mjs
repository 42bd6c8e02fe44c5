#!/usr/bin/env node
// Prints the emcc flags for libtracepipe. It is installed as PREFIX/share/tracepipe/flags.mjs.
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const USAGE = `usage: emcc app.c $(tracepipe-flags [OPTION...]) -o app.js

  --hooks        instrument the program's functions, for CPU samples, stacks and DevTools
  --devtools     add tracepipe.startProfiler()
  --production   the flavour that does nothing; overrides the two above
  --threads      for a program with pthreads
  --compile      only the flags for compiling`;

const options = process.argv.slice(2);
if (options.some((option) => !['--hooks', '--devtools', '--production', '--threads', '--compile'].includes(option))) {
  console.error(USAGE);
  process.exit(options.includes('--help') ? 0 : 3);
}
const isProduction = options.includes('--production');
const has = (/** @type {string} */ option) => !isProduction && options.includes(option);

const scripts = dirname(fileURLToPath(import.meta.url));
const prefix = join(scripts, '../..');
const flavour = isProduction ? 'tracepipe-disabled' : 'tracepipe';
const hasThreads = options.includes('--threads');

const compile = [`-I${prefix}/include`, hasThreads && '-pthread', has('--hooks') && '-finstrument-functions-after-inlining'];
const link = [
  `${prefix}/${hasThreads ? 'lib-threads' : 'lib'}/lib${flavour}.a`,
  `--pre-js=${scripts}/${flavour}.js`,
  !isProduction && '-Wl,--undefined=tp_page_start,--undefined=tp_page_thread_check',
  (has('--hooks') || has('--devtools')) && '--profiling-funcs',
  // With -flto the calls of the hooks appear only after the linker has chosen what to load.
  has('--hooks') && '-Wl,--undefined=__cyg_profile_func_enter,--undefined=__cyg_profile_func_exit,--undefined=emscripten_return_address',
  has('--devtools') && `--pre-js=${scripts}/tracepipe-devtools.js -Wl,--undefined=tp_devtools_observe,--undefined=tp_hook_depth`,
];
console.log([...compile, ...(options.includes('--compile') ? [] : link)].filter(Boolean).join(' '));
