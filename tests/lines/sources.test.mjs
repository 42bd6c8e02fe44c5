// Source text as people save it and as other compilers number it, and from Source Link.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { after, before, test } from 'node:test';
import { compilerCommand, runtimeFolder } from '../support/sdk.mjs';
import { binary, project, root, runOk, scratch, start, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { lineOf } from './support.mjs';

const HOT = 'for (int i = 0; i < 60_000_000; i++) x = (x ^ (x >> 29)) * 31; // hot';
const classOf = (name, breaks) => `static class ${name}\n{${breaks}public static ulong Run(ulong x)\n{\n${HOT}\nreturn x;\n}\n}\n`;
const FILES = {
  Doubled: Buffer.from(classOf('Doubled', '\r\r\n// a\r\r\n')),
  Returns: Buffer.from(classOf('Returns', '\r// a\r// b\r')),
  Separators: Buffer.from(classOf('Separators', '\u2028// a\u2029// b\u0085')),
  BigEndian: Buffer.from(`\ufeff${classOf('BigEndian', '\r\n')}`, 'utf16le').swap16(),
};

const home = scratch();
const [built, moved, trace] = ['my src', 'moved', 'a.nettrace'].map((name) => join(home, name));
const requests = [];
let answer;
const server = createServer((request, response) => {
  requests.push(request.url);
  answer(request, response);
});

before(async () => {
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  mkdirSync(built);
  for (const [name, bytes] of Object.entries(FILES)) writeFileSync(join(built, `${name}.cs`), bytes);
  writeFileSync(join(built, 'Main.cs'), `System.Console.WriteLine(${Object.keys(FILES).map((name) => `${name}.Run(1)`).join(' + ')});`);
  writeFileSync(join(home, 'link.json'), JSON.stringify({ documents: { '/*': `${url}/wrong/*`, [`${home}/*`]: `${url}/commit/*?raw` } }));
  writeFileSync(join(home, 'app.runtimeconfig.json'),
    JSON.stringify({ runtimeOptions: { framework: { name: 'Microsoft.NETCore.App', version: basename(runtimeFolder()) } } }));
  const [command, ...args] = compilerCommand(['-optimize', '-debug:portable', `-sourcelink:${join(home, 'link.json')}`,
    `-out:${join(home, 'app.dll')}`, ...readdirSync(built).map((name) => join(built, name))], /^System\.(Private\.CoreLib|Runtime|Console)\.dll$/);
  runOk(command, args);
  tracepipe(['collect', '-o', trace, '--', 'dotnet', join(home, 'app.dll')]);
  renameSync(built, moved);
});
after(() => server.close());

const hottest = ({ rows }) => rows.reduce((a, b) => (b.self > a.self ? b : a));

for (const name of Object.keys(FILES)) {
  test(`lines are counted as the compiler counts them: ${name}`, () => {
    const args = ['--source-map', `${built}=${moved}`];
    assert.equal(hottest(tracepipeJson(['report', trace, 'source', `${name}.Run`, ...args])).text, HOT);
  });
}

async function showSource(cache, ...options) {
  requests.length = 0;
  const job = start(binary, ['report', trace, 'source', 'Returns.Run', '--json', '--symbol-cache', cache, ...options], { env: { no_proxy: '127.0.0.1' } });
  assert.equal(await job.exited, 0, job.stderr);
  return { text: hottest(JSON.parse(job.stdout)).text, stderr: job.stderr };
}

test('Source Link fetches only when asked, and once', async () => {
  answer = (_, response) => response.end(FILES.Returns);
  const cache = scratch();
  const unasked = await showSource(cache);
  assert.deepEqual([unasked.text, requests], [null, []]);
  assert.match(unasked.stderr, /add --source-link to download it from http:\/\/127\.0\.0\.1:\d+\/commit\/my%20src\/Returns\.cs\?raw/);
  assert.deepEqual(await showSource(cache, '--source-link'), { text: HOT, stderr: '' });
  assert.deepEqual(requests, ['/commit/my%20src/Returns.cs?raw']);
  assert.deepEqual([(await showSource(cache)).text, requests], [HOT, []]);
});

test('a download that fails the checksum is neither shown nor kept', async () => {
  answer = (_, response) => response.end(`\n${FILES.Returns}`);
  const cache = scratch();
  const { text, stderr } = await showSource(cache, '--source-link');
  assert.equal(text, null);
  assert.match(stderr, /Returns\.cs\?raw does not match the checksum/);
  assert.deepEqual(readdirSync(cache, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile()), []);

  answer = (_, response) => response.writeHead(403).end();
  assert.match((await showSource(cache, '--source-link')).stderr, /the server answered HTTP 403/);
});

test("a missing PDB of the user's code is named in a note", (t) => {
  const pdb = join(home, 'app.pdb');
  renameSync(pdb, `${pdb}.away`);
  t.after(() => renameSync(`${pdb}.away`, pdb));
  const texts = () => tracepipeJson(['report', trace, 'lines']).notes.filter((note) => note.key === 'no_pdb').map((note) => note.text);
  assert.deepEqual(texts(), ['The code of app has no line (no PDB). Give --symbols DIR or --symbol-server URL.']);
  writeFileSync(pdb, 'something else');
  assert.match(texts()[0], /of another build, or unreadable/);
  rmSync(pdb);
});

for (const [language, folder, file, name] of [['Visual Basic', 'basic', 'Program.vb', 'basic.Program.Digest'], ['F#', 'fsharp', 'Program.fs', 'Program.digest']]) {
  test(`a state machine of ${language} has its method's name and lines`, () => {
    const recorded = join(scratch(), 'a.nettrace');
    tracepipe(['collect', '-o', recorded, '--', 'dotnet', join(project(`tests/lines/${folder}`), `${folder}.dll`)],
      { env: { DOTNET_TieredCompilation: '0' } });
    assert.equal(tracepipeJson(['report', recorded, 'top']).rows[0].function, name);
    const { rows } = tracepipeJson(['report', recorded, 'source', 'Digest']);
    const { line, last_line: last, self } = hottest({ rows });
    assert.deepEqual([line, last], [lineOf('hot', join(root, 'tests/lines', folder, file)), null]);
    assert.ok(self > 0.9 * rows.reduce((all, row) => all + row.self, 0));
  });
}
