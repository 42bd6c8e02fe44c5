// What a script can see of the tool: its options, and the keys and types in its JSON. To describe another release, run
//     TRACEPIPE_BINARY=THAT_RELEASE node tests/cli/released/interface.mjs > tests/cli/released/VERSION.json
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { root, tracepipe, tryTracepipe } from '../../support/tool.mjs';

export const fixture = (name) => join(root, 'tests/cli/released', name);

const [OS, RUNTIME, HEAP, MIBC] = ['os-v4.nettrace.zst', 'runtime-v6.nettrace.zst', 'shop.gcdump.zst', 'shop.mibc'];
const VIEWS = ['summary', 'top', 'topN', 'tree', 'callers Cart.Total', 'lines', 'threads', 'alloc', 'alloc --by function', 'alloc --by line',
  'alloc --by stack', 'gc', 'jit', 'exceptions', 'contention'];
const COMMANDS = [
  ...VIEWS.map((view) => `report ${OS} ${view}`), `report ${RUNTIME} counters`, `report ${RUNTIME} threads`, `info ${RUNTIME}`,
  `events ${OS} --event Exception/Start --stacks -n 1`, `diff ${OS} ${OS}`, `heap report ${HEAP}`, `heap why ${HEAP} Shop.Product`,
  `heap diff ${HEAP} ${HEAP}`, `mibc dump ${MIBC}`, 'list-profiles',
];

function addKeys(keys, value, path) {
  if (value === null) return keys;
  if (typeof value !== 'object') return keys.add(`${path}:${typeof value}`);
  for (const [key, member] of Object.entries(value)) addKeys(keys, member, Array.isArray(value) ? path : `${path}.${key}`);
  return keys;
}

export const keysOf = (command) =>
  [...addKeys(new Set(), JSON.parse(tracepipe([...command.split(' '), '--json'], { cwd: fixture('') }).stdout), '')];

/** The options in a verb's help, and the words of their choices, its views and its formats. */
export function wordsOf(verb) {
  const help = tryTracepipe([...verb.split(' '), '--help']).stdout;
  const rows = [...help.matchAll(/^ {2,6}(-.*?|\w+(?: [A-Z]+)?)(?: {2}|$)/gm)].map(([, row]) => row);
  const words = rows.flatMap((row) => {
    const [, name] = /--([\w-]+)/.exec(row) ?? [];
    const choices = /[a-z\d-]+(?:\|[a-z\d-]+)+/.exec(row)?.[0].split('|') ?? [];
    return [...row.match(/(?<=^| )-[\w-]+/g) ?? [row.split(' ')[0]], ...choices.map((choice) => `--${name}=${choice}`)];
  });
  return [...new Set(words)];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const verbs = [...tracepipe(['--help']).stdout.matchAll(/^ {2}(?!tracepipe)([a-z-]+(?: [a-z]+)?) {2}/gm)].map(([, verb]) => verb);
  const describe = (names, list) => Object.fromEntries(names.map((name) => [name, list(name).join(' ')]));
  console.log(JSON.stringify({ options: describe(verbs, wordsOf), keys: describe(COMMANDS, keysOf) }, null, 1));
}
