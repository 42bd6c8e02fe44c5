// Help, mistakes and completion: what a new user meets first.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { binary, run, runOk, scratch, tracepipe, tryTracepipe } from '../support/tool.mjs';

const verbs = [...tracepipe(['--help']).stdout.matchAll(/^ {2}(?!tracepipe)([a-z-]+(?: [a-z]+)?) {2,}\S/gm)].map((match) => match[1]);

test('every verb has help with an example, and a place in the man page', () => {
  assert.ok(verbs.includes('report') && verbs.includes('heap why'), `found ${verbs}`);
  const manual = tracepipe(['manual']).stdout.replaceAll('\\-', '-');
  for (const verb of verbs) {
    const help = tracepipe([...verb.split(' '), '--help']).stdout;
    assert.match(help, new RegExp(`Examples:\n.*tracepipe ${verb}`), verb);
    assert.ok(manual.includes(`.SS\n\\&${verb} `), verb);
  }
});

test('no two options of a verb share a spelling', () => {
  for (const verb of verbs) {
    const labels = tracepipe([...verb.split(' '), '--help']).stdout.match(/^ {2}-\S+(, -\S+)*/gm) ?? [];
    const spellings = labels.flatMap((label) => label.trim().split(', '));
    assert.deepEqual(spellings, [...new Set(spellings)], verb);
  }
});

for (const [args, complaint] of [
  [['reprot'], /Did you mean 'report'/],
  [['heap', 'wyh'], /Did you mean 'heap why'/],
  [['app.nettrace'], /tracepipe report app.nettrace/],
  [['--frobnicate'], /tracepipe --help/],
  [['report', 'top', 'app.nettrace'], /`tracepipe report app.nettrace top`/],
  [['heap'], /heap report/],
  [['report'], /Usage: tracepipe report FILE/],
  [['report', 'x', 'tpo'], /Did you mean 'top'/],
  [['report', 'x', 'callers'], /callers NAME/],
  [['report', 'x', '--jsno'], /Did you mean --json/],
  [['report', 'x', '-n'], /--number needs a value/],
  [['report', 'x', '-n', 'ten'], /whole number, not 'ten'/],
  [['report', 'x', '--from', 'soon'], /a time such as 10s/],
  [['report', 'x', '--from=2s', '--to:1s'], /--from must be earlier/],
  [['report', 'x', '--state', 'asleep'], /running\|waiting\|all/],
  [['report', 'x', 'threads', '--inclusive'], /does not take --inclusive/],
  [['convert', 'x', '--format', 'speedscop'], /Did you mean 'speedscope'/],
  [['events', 'x', '-n', 'ten'], /--number takes .*not 'ten'/],
  [['stack', '-p', '1', '-n', 'app'], /only one target/],
  [['collect', 'dotnet', 'app.dll'], /Put '--' before/],
]) {
  test(`"${args.join(' ')}" is explained, with exit code 3`, () => {
    const result = tryTracepipe(args);
    assert.equal(result.status, 3);
    assert.match(result.stderr, complaint);
    assert.equal(result.stdout, '');
  });
}

test('-n is a number of rows beside another target, and else a name', () => {
  const absent = 'no-such-program-here';
  const rows = (...args) => JSON.parse(tryTracepipe(['doctor', '--json', ...args]).stdout).rows;
  assert.match(rows('-n', absent).at(-1).text, new RegExp(`no process is named ${absent}`));
  assert.equal(rows('-n', '2', '-n', absent).length, 2);
  assert.equal(rows('--number', '1').length, 1);
});

test('a failed conversion leaves an earlier output as it was', () => {
  const folder = scratch();
  const out = join(folder, 'out.folded');
  writeFileSync(out, 'earlier');
  const result = tryTracepipe(['convert', join(folder, 'missing'), '--format', 'folded', '-o', out]);
  assert.equal(result.status, 2);
  assert.equal(readFileSync(out, 'utf8'), 'earlier');
  assert.deepEqual(readdirSync(folder), ['out.folded']);
});

test('output that cannot be written is an error', () => {
  const result = run('sh', ['-c', '"$0" --help >/dev/full', binary]);
  assert.equal(result.status, 2);
  assert.match(result.stderr, /standard output.*No space left/);
});

test('bash completes verbs, views, options and choices', () => {
  const script = 'source <(tracepipe completion bash); COMP_WORDS=(tracepipe "$@"); COMP_CWORD=$#; _tracepipe tracepipe; echo ${COMPREPLY[@]}';
  const env = { PATH: `${dirname(binary)}:${process.env.PATH}` };
  const complete = (...words) => runOk('bash', ['-c', script, 'bash', ...words], { env }).stdout.trim();
  assert.equal(complete('he'), 'heap');
  assert.equal(complete('heap', 'w'), 'why');
  assert.equal(complete('report', '-n', '5', 'x', 'to'), 'top topN');
  assert.equal(complete('report', '--fr'), '--from');
  assert.equal(complete('report', '--state', ''), 'running waiting all');
  assert.equal(complete('convert', '--format', 'sp'), 'speedscope');
  assert.equal(complete('report', ''), '');
  assert.equal(complete('collect', '--', 'ls', '--o'), '');
});
