// Runs the named benchmarks, or all. A line "// needs: WORD..." in one lists words of scripts/needs/.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { basename, join } from 'node:path';
import { root } from '../../tests/support/tool.mjs';

const folder = join(root, 'bench');
const known = readdirSync(folder).filter((file) => file.endsWith('.mjs')).map((file) => basename(file, '.mjs'));

/** @param {string} command @param {string[]} args */
const succeeds = (command, args) => spawnSync(command, args, { stdio: 'inherit' }).status === 0;

console.log(`${cpus().length} cores of ${cpus()[0].model}`);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : known) {
  if (!known.includes(name)) {
    console.error(`There is no benchmark "${name}". The benchmarks are: ${known.join(' ')}`);
    process.exit(3);
  }
  console.log(`\n## ${name}\n`);
  const file = join(folder, `${name}.mjs`);
  const needs = /^\/\/ needs: (.+)$/m.exec(readFileSync(file, 'utf8'))?.[1].split(' ') ?? [];
  if (!succeeds(join(root, 'scripts/need'), ['install', ...needs]) || !succeeds(process.execPath, [file])) {
    process.exitCode = 1;
  }
}
