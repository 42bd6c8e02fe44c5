// Runs the commands of the README and the manual, and checks their links.
import assert from 'node:assert/strict';
import { copyFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { binary, project, root, scratch, start, tracepipe, tryTracepipe } from '../support/tool.mjs';

const EXAMPLE_PID = /\b4242\b/g;
const pages = ['README.md', 'ARCHITECTURE.md', ...readdirSync(join(root, 'docs'), { recursive: true }).filter((file) => file.endsWith('.md')).map((file) => `docs/${file}`)];
const read = (page) => readFileSync(join(root, page), 'utf8');
const blocksOf = (page) => [...read(page).matchAll(/^```sh( by-hand)?\n([^]*?)^```/gm)].map(([, byHand, script]) => ({ byHand, script }));

/** The files that the manual takes for granted. */
async function makeFixtures() {
  const cwd = scratch();
  const shop = project('examples/shop');
  for (const [from, to] of [['shop.dll', 'app.dll'], ['shop.runtimeconfig.json', 'app.runtimeconfig.json'], ['shop.pdb', 'shop.pdb']]) {
    copyFileSync(join(shop, from), join(cwd, to));
  }
  mkdirSync(join(cwd, 'pdbs'));
  tracepipe(['collect', '--profile', 'default,gc-verbose', '-o', 'app.nettrace', '--', 'dotnet', 'app.dll'], { cwd });
  for (const name of ['main', 'branch']) copyFileSync(join(cwd, 'app.nettrace'), join(cwd, `${name}.nettrace`));
  const app = await startApp(cwd, 60);
  tracepipe(['heap', 'collect', '-p', `${app.pid}`, '-o', 'app.gcdump'], { cwd });
  app.kill();
  return cwd;
}

async function startApp(cwd, seconds) {
  const app = start('dotnet', ['app.dll', `${seconds}`], { cwd });
  await app.waitFor(/is open/);
  return app;
}

async function runBlock(script, cwd) {
  const app = script.match(EXAMPLE_PID) ? await startApp(cwd, 4) : null;
  const env = { PATH: `${dirname(binary)}:${process.env.PATH}`, DISPLAY: '', WAYLAND_DISPLAY: '', PERF_BUILDID_DIR: join(cwd, 'ids') };
  const prelude = "set -e; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n";
  const shell = start('timeout', ['--signal=KILL', '240', 'bash', '-c', prelude + script.replaceAll(EXAMPLE_PID, app?.pid)], { cwd, env });
  shell.child.stdin.end();
  const code = await shell.exited;
  app?.kill();
  assert.equal(code, 0, `${script}\n${shell.stderr}`);
}

const fixtures = await makeFixtures();

for (const page of pages) {
  const scripts = blocksOf(page).filter((block) => !block.byHand).map((block) => block.script);
  if (scripts.length === 0) continue;
  test(`the commands of ${page} run`, async () => {
    const cwd = scratch();
    cpSync(fixtures, cwd, { recursive: true });
    for (const name of ['dev', 'build', 'examples']) symlinkSync(join(root, name), join(cwd, name));
    for (const script of scripts) await runBlock(script, cwd);
  });
}

test('commands that need a person use real verbs and options', () => {
  const scripts = pages.flatMap(blocksOf).filter((block) => block.byHand).map((block) => block.script.replaceAll('\\\n', ' '));
  const commands = scripts.flatMap((script) => [...script.matchAll(/(?:^|[ /])tracepipe ([a-z]+ [a-z]*)(.*?)(?: -- .*| #.*)?$/gm)]);
  assert.ok(commands.length > 0);
  for (const [line, verb, rest] of commands) {
    const help = tryTracepipe([...verb.trim().split(' '), '--help']);
    assert.match(help.stdout, /^Usage: /, line);
    for (const flag of rest.match(/(?<=^| )--?[a-zA-Z][\w-]*/g) ?? []) assert.match(help.stdout, new RegExp(`^ .*${flag}\\b`, 'm'), `${flag} in ${line}`);
  }
});

test('links lead somewhere, and the README lists every page', () => {
  for (const page of pages) {
    for (const [, target] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)[^)]*\)/g)) {
      assert.ok(existsSync(join(root, dirname(page), target)), `${target} in ${page}`);
    }
    if (page !== 'README.md') assert.ok(read('README.md').includes(`(${page})`), `${page} in the README`);
  }
});
