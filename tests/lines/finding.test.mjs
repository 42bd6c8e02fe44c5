// Where PDBs and sources are found, and what happens to the wrong and the damaged ones.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { before, beforeEach, test } from 'node:test';
import { binary, project, scratch, start, tracepipe, tryTracepipe } from '../support/tool.mjs';
import { EXAMPLE, deploy, lineOf } from './support.mjs';

let trace, dllPath, pdbPath, dll, pdb, otherPdb, env;

before(() => {
  const { home, app } = deploy();
  [trace, dllPath, pdbPath] = [join(home, 'a.nettrace'), `${app}.dll`, `${app}.pdb`];
  tracepipe(['collect', '-o', trace, '--', app, '1', 'plain']);
  [dll, pdb] = [readFileSync(dllPath), readFileSync(pdbPath)];
  otherPdb = readFileSync(join(project('tests/judge'), 'judge.pdb'));
});

beforeEach(() => {
  writeFileSync(dllPath, dll);
  writeFileSync(pdbPath, pdb);
  env = { XDG_CACHE_HOME: scratch() };
});

function outcome({ stdout, stderr }) {
  const row = JSON.parse(stdout).rows.find(({ function: name }) => name === 'Lines.Work.Plain');
  if (row.line !== 0) assert.equal(row.line, lineOf('plain 75%'));
  return { found: row.line !== 0, why: row.why_no_line, stderr };
}
const report = (...options) => outcome(tracepipe(['report', trace, 'lines', '--json', ...options], { env }));

function folderWith(name, contents) {
  const folder = scratch();
  writeFileSync(join(folder, name), contents);
  return folder;
}

/** A symbol server on loopback that answers every request for the PDB with `body`. */
async function serve(t, body, status = 200) {
  const requests = [];
  const checksums = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    if (!request.url.endsWith('/lines.pdb')) return response.writeHead(404).end();
    checksums.push(request.headers.symbolchecksum);
    return response.writeHead(status).end(body);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.after(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/symbols`;
  const ask = async () => {
    const job = start(binary, ['report', trace, 'lines', '--json', '--symbol-server', url], { env: { ...env, no_proxy: '127.0.0.1' } });
    assert.equal(await job.exited, 0, job.stderr);
    return outcome(job);
  };
  return { server, ask, checksums, asked: () => requests.filter((path) => path.endsWith('/lines.pdb')) };
}

test('the PDB beside the assembly is used, even once the assembly is gone', () => {
  assert.deepEqual(report(), { found: true, why: null, stderr: '' });
  rmSync(dllPath);
  assert.ok(report().found);
});

test('without a PDB there is no line, and the report says how to get one', () => {
  rmSync(pdbPath);
  assert.deepEqual(report(), { found: false, why: 'no PDB', stderr: '' });
  assert.match(tracepipe(['report', trace, 'lines']).stdout, /has no line \(no PDB, as in lines\)\. Give --symbols DIR/);
  const source = tryTracepipe(['report', trace, 'source', 'Plain']);
  assert.equal(source.status, 2);
  assert.match(source.stderr, /Lines\.Work\.Plain in lines has no lines \(no PDB\)/);
  assert.ok(report('--symbols', scratch(), '--symbols', folderWith('lines.pdb', pdb)).found);
});

test('the PDB of another build is named and not used', () => {
  writeFileSync(pdbPath, otherPdb);
  const { found, stderr } = report();
  assert.equal(found, false);
  assert.match(stderr, new RegExp(`^warning: ${pdbPath} does not match the lines that ran[^\n]*\n$`));
  assert.ok(report('--symbols', folderWith('lines.pdb', pdb)).found);
});

test('a symbol server is asked once, by the key of the protocol', async (t) => {
  rmSync(pdbPath);
  const { ask, asked } = await serve(t, pdb);
  assert.ok((await ask()).found);
  assert.ok((await ask()).found);
  const guid = Buffer.from(dll.subarray(dll.indexOf('RSDS') + 4).subarray(0, 16));
  guid.subarray(0, 4).reverse();
  guid.subarray(4, 8).swap16();
  assert.deepEqual(asked(), [`/symbols/lines.pdb/${guid.toString('hex')}FFFFFFFF/lines.pdb`]);
  assert.ok(report().found, 'the cache serves without the server');
});

test("the request carries the PDB's checksum, and an HTTP error is not taken for absence", async (t) => {
  rmSync(pdbPath);
  const { ask, checksums } = await serve(t, '', 403);
  const { stderr } = await ask();
  assert.match(stderr, /^warning: cannot download \S+lines\.pdb: the server answered HTTP 403\.[^\n]*\n$/);
  const entry = dll.indexOf('SHA256\0') + 'SHA256\0'.length;
  assert.deepEqual(checksums, [`SHA256:${dll.subarray(entry, entry + 32).toString('hex')}`]);
});

test('a wrong download is not kept, and a dead server is only a warning', async (t) => {
  rmSync(pdbPath);
  const { server, ask } = await serve(t, '<html>Please sign in</html>');
  const refused = await ask();
  assert.equal(refused.found, false);
  assert.match(refused.stderr, /lines\.pdb is damaged/);
  const kept = readdirSync(env.XDG_CACHE_HOME, { recursive: true, withFileTypes: true });
  assert.deepEqual(kept.filter((entry) => entry.isFile()), []);

  await new Promise((resolve) => server.close(resolve));
  assert.equal((await ask()).stderr.match(/cannot download/g).length, 1);
});

test('a damaged PDB is named, whichever byte is hit', () => {
  const damaged = [Buffer.alloc(0), pdb.subarray(0, 20), pdb.subarray(0, 200), pdb.subarray(0, pdb.length - 9)];
  for (let offset = 0; offset < pdb.length; offset += 499) {
    damaged.push(Buffer.from(pdb));
    damaged.at(-1)[offset] ^= 0x41;
  }
  for (const bytes of damaged) {
    writeFileSync(pdbPath, bytes);
    const { found, stderr } = report();
    assert.equal(found, false);
    assert.match(stderr, new RegExp(`${pdbPath} is damaged: .*Copy it again`));
  }
  writeFileSync(pdbPath, 'Microsoft C/C++ MSF 7.00\r\n');
  assert.match(report().stderr, /is a Windows PDB\. Build with <DebugType>portable/);
});

test('a damaged assembly is named, and its PDB still serves', () => {
  const noRoot = Buffer.from(dll).fill(0, dll.indexOf('BSJB'), dll.indexOf('BSJB') + 4);
  for (const [bytes, complaint] of [
    [dll.subarray(0, 150), 'is damaged: its headers are incomplete'],
    [dll.subarray(0, 2000), 'is damaged: its metadata lies outside the file'],
    [noRoot, 'is damaged: the metadata signature is missing'],
    ['plain text', 'is not a .NET assembly'],
  ]) {
    writeFileSync(dllPath, bytes);
    const { found, stderr } = report();
    assert.ok(found);
    assert.ok(stderr.includes(`${dllPath} ${complaint}`), stderr);
  }
});

test('source comes through a mapping, and only if it is what was built', () => {
  const text = readFileSync(EXAMPLE, 'utf8');
  const show = (folder) => tracepipe(['report', trace, 'source', 'Plain', ...(folder ? ['--source-map', `/agent/src/=${folder}`] : [])]);
  const sharesOnly = new RegExp(`% +${lineOf('plain 75%')} *\n`);

  assert.match(show().stderr, /\/agent\/src\/Program\.cs is not on this machine.*--source-map/);
  assert.match(show().stdout, sharesOnly);
  assert.match(show(folderWith('Program.cs', text)).stdout, /% .*plain 75%\n/);
  assert.match(show(folderWith('Program.cs', text.replaceAll('\n', '\r\n'))).stdout, /% .*plain 75%\n/);

  const edited = folderWith('Program.cs', `\n${text}`);
  assert.match(show(edited).stderr, new RegExp(`${edited}/Program.cs does not match the checksum`));
  assert.match(show(edited).stdout, sharesOnly);

  const odd = scratch();
  mkdirSync(join(odd, 'Program.cs'));
  assert.match(show(odd).stdout, sharesOnly);
});

test('options that cannot work are refused', () => {
  for (const option of [['--symbols', join(scratch(), 'absent')], ['--source-map', 'a'], ['--symbol-server', 'symbols']]) {
    const { status, stderr } = tryTracepipe(['report', trace, 'lines', ...option]);
    assert.equal(status, 3);
    assert.ok(stderr.includes(`${option[0]} takes`), stderr);
  }
});
