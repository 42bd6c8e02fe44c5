// Running Windows programs under Wine.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { cache, preset, project, root, run, runOk, scratch, startFor } from '../support/tool.mjs';

Object.assign(process.env, {
  WINEPREFIX: join(cache, 'wine'),
  WINEDEBUG: '-all',
  // No installer of Mono or Gecko, and no debugger. mscoree must stay: Wine maps IL-only files with it.
  WINEDLLOVERRIDES: 'appwiz.cpl,control.exe,mshtml,winedbg.exe,winemenubuilder.exe=',
  LC_ALL: 'C.UTF-8',
  DISPLAY: '',
  WAYLAND_DISPLAY: '',
});

export const built = preset('windows');
export const exe = join(built, 'tracepipe.exe');

let appFolder;
export const app = () => join((appFolder ??= project('tests/windows/app')), 'app.exe');

// Wine's services inherit the streams of the program that starts them, and would keep a pipe open.
// So they are started with none, and this program keeps them running until the test file ends.
const keeper = spawn('wine', ['cmd'], { stdio: ['pipe', 'ignore', 'ignore'] });
keeper.unref();
keeper.stdin.unref();
run('wine', ['cmd', '/c', 'exit'], { stdio: 'ignore' });

/** A path of this machine as Windows programs write it. */
export const onDrive = (path) => `Z:${path.replaceAll('/', '\\')}`;

export const tryWindows = (args, options) => run('wine', [exe, ...args], options);
export const windows = (args, options) => runOk('wine', [exe, ...args], options);
export const windowsJson = (args, options) => JSON.parse(windows([...args, '--json'], options).stdout);

/** Starts a program that prints "ready PID". Windows' process ids are not this machine's. */
export async function startReady(t, program, args, options) {
  const job = startFor(t, 'wine', [program, ...args], options);
  return Object.assign(job, { windowsPid: (await job.waitFor(/ready (\d+)/))[1] });
}

export const MINGW = 'x86_64-w64-mingw32-gcc-win32';
export const nativeSource = (name) => join(root, 'tests/windows/native', name);

let rightsProgram;

/** Nobody but the user, the system and administrators may use the pipe or the file. */
export function assertPrivate(path) {
  if (!rightsProgram) runOk(MINGW, [nativeSource('rights.c'), '-o', (rightsProgram = join(scratch(), 'rights.exe'))]);
  const [rights, user] = runOk('wine', [rightsProgram, path]).stdout.split(' ');
  const admitted = [...rights.matchAll(/\(A;[^)]*;([^;)]+)\)/g)].map(([, who]) => who);
  assert.deepEqual(admitted.filter((who) => !['SY', 'BA'].includes(who)), [user], `${path}: ${rights}`);
}
