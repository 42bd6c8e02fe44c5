// The server behind --listen and --serve, over plain HTTP.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { runInNewContext } from 'node:vm';
import { listen } from '../support/page.mjs';
import { runOk, scratch, tryTracepipe } from '../support/tool.mjs';
import { upgrade } from './socket.mjs';

const INDEX = '<!doctype html><title>app</title>';

function folderOf(files) {
  const folder = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Unlike fetch, this sends the path and the Host header as they are given. */
function get(server, path, options = {}) {
  return new Promise((resolve, reject) => {
    request(server.url, { path, ...options }, async (response) => {
      const body = Buffer.concat(await response.toArray());
      resolve({ status: response.statusCode, headers: response.headers, body, text: body.toString() });
    }).on('error', reject).end();
  });
}

test('serves files whole, with their types and the isolation headers', async (t) => {
  const wasm = randomBytes(5_000_000);
  const folder = folderOf({ 'index.html': INDEX, 'a b.wasm': wasm, 'a.mjs': '', 'a.css': 'p{}', 'a.dat': 'x' });
  const server = await listen(t, ['route', '--serve', folder]);
  const types = {
    '/': 'text/html', '/a%20b.wasm?v=1': 'application/wasm', '/a.mjs': 'text/javascript',
    '/a.css': 'text/css', '/a.dat': 'application/octet-stream',
  };
  for (const [path, type] of Object.entries(types)) {
    for (const method of ['HEAD', 'GET']) {
      const { status, headers } = await get(server, path, { method });
      assert.equal(status, 200, path);
      assert.equal(headers['content-type'].split(';')[0], type);
      assert.equal(headers['cross-origin-opener-policy'], 'same-origin');
      assert.equal(headers['cross-origin-embedder-policy'], 'require-corp');
    }
  }
  assert.ok((await get(server, '/a%20b.wasm')).body.equals(wasm));
  assert.equal((await get(server, '/', { method: 'POST' })).status, 405);
});

test('adds one script to a page, however large', async (t) => {
  const rest = `<p>${'text '.repeat(2_000_000)}`;
  const server = await listen(t, ['route', '--serve', folderOf({ 'index.html': `<!doctype html>${rest}` })]);
  const { text } = await get(server, '/');
  const [head, source] = /^<!doctype html><script src="([^"]+)"[^>]*><\/script>/.exec(text);
  assert.ok(text.slice(head.length) === rest);
  assert.match((await get(server, source)).text, /DOTNET_DiagnosticPorts/);
});

test("a page's own tracepipeConfig keeps the connection", async (t) => {
  const server = await listen(t, ['route', '--serve', folderOf({ 'index.html': INDEX })]);
  const script = (await get(server, '/.tracepipe/connect.js')).text;
  const own = "globalThis.tracepipeConfig = { other: 1, environment: { A: 'b' } }; JSON.stringify(tracepipeConfig)";
  const config = JSON.parse(runInNewContext(script + own, { document: {}, location: new URL(server.url) }));
  const environment = { A: 'b', DOTNET_DiagnosticPorts: `${server.socketUrl},nosuspend` };
  assert.deepEqual(config, { other: 1, environment });
});

test('names the page to open when there is no index.html', async (t) => {
  const server = await listen(t, ['route', '--serve', folderOf({ 'app.js': '', 'app.html': INDEX })]);
  await server.waitFor(/Open http:\S+\d\/app\.html in/);
});

test('finds wwwroot, a base path and the routes of a single-page app', async (t) => {
  const folder = folderOf({
    'web.config': 'private', 'wwwroot/index.html': '<base href="/shop/">', 'wwwroot/app.js': 'app',
  });
  const server = await listen(t, ['route', '--serve', folder]);
  const navigation = { headers: { accept: 'text/html' } };
  assert.ok(server.stderr.includes(`${server.url}shop/ `));
  assert.equal((await get(server, '/shop/app.js')).text, 'app');
  assert.match((await get(server, '/shop/orders/7', navigation)).text, /<base/);
  assert.equal((await get(server, '/shop/orders/7')).status, 404);
  assert.equal((await get(server, '/web.config', navigation)).status, 404);
});

test('serves nothing outside the folder, hidden, or other than a file', async (t) => {
  const parent = folderOf({
    'secret.txt': 'secret', 'site-other/a.txt': 'secret', 'site/index.html': INDEX, 'site/.env': 'secret',
  });
  const site = join(parent, 'site');
  symlinkSync('../secret.txt', join(site, 'link.txt'));
  symlinkSync('../site-other', join(site, 'beside'));
  symlinkSync('index.html', join(site, 'inside.html'));
  symlinkSync('.env', join(site, 'settings.txt'));
  runOk('mkfifo', [join(site, 'pipe.txt')]);
  const server = await listen(t, ['route', '--serve', site]);
  const paths = [
    '/../secret.txt', '/%2e%2e/secret.txt', '/..%2fsecret.txt', '/a/../../secret.txt', `/${parent}/secret.txt`,
    '/link.txt', '/beside/a.txt', '/.env', '/settings.txt', '/pipe.txt',
  ];
  for (const path of paths) {
    const { status, text } = await get(server, path);
    assert.ok([403, 404].includes(status), `${path} gave ${status}`);
    assert.doesNotMatch(text, /secret/);
  }
  assert.equal((await get(server, '/inside.html')).status, 200);
});

test('refuses other hosts and origins, and says how to allow one', async (t) => {
  const folder = folderOf({ 'index.html': INDEX });
  const server = await listen(t, ['route', '--serve', folder, '--allow-origin', 'https://mine.example']);
  assert.equal((await get(server, '/', { headers: { host: 'other.example' } })).status, 403);
  for (const [headers, status] of [
    [{ origin: 'https://other.example' }, 403],
    [{ origin: 'null' }, 403],
    [{ origin: `https://${'a'.repeat(2000)}.example` }, 403],
    [{ origin: 'http://other.example', host: 'other.example' }, 403],
    [{ origin: 'https://mine.example' }, 101],
    [{ origin: 'http://localhost:5000' }, 101],
  ]) {
    const answer = await upgrade(server, headers);
    answer.socket.destroy();
    assert.equal(answer.status, status, JSON.stringify(headers));
  }
  await server.waitFor(/refused a page from 'https:\/\/other.example'.*--allow-origin/);
});

test('says so when the port is taken, or an argument is wrong', async (t) => {
  const server = await listen(t, ['route']);
  for (const [args, status, message] of [
    [['--listen', server.authority], 1, /port \d+ is already in use.*--listen/],
    [['-ws', server.socketUrl], 1, /already in use/],
    [['--listen', '8088'], 3, /HOST:PORT/],
    [['--serve', join(scratch(), 'missing')], 2, /missing: cannot serve/],
    [['--serve', folderOf({ 'wwwroot/app.js': '' })], 2, /has no index\.html/],
    [['--serve', folderOf({ 'App.csproj': '', 'wwwroot/index.html': INDEX })], 2, /a project's source.*dotnet publish/],
    [['--block-signals', 'SIGINT;SIGKILL'], 3, /not 'SIGKILL'/],
    [['android'], 3, /server-websocket/],
  ]) {
    const result = tryTracepipe(['route', ...args]);
    assert.equal(result.status, status, result.stderr);
    assert.match(result.stderr, message);
  }
});

test("the doctor prints a remedy's lines as lines", () => {
  const folder = folderOf({ 'index.html': INDEX, '_framework/dotnet.runtime.js': '' });
  const { stdout } = tryTracepipe(['doctor', '--browser', '--serve', folder, '--listen', '127.0.0.1:0']);
  assert.match(stdout, /^ +<EnableDiagnostics>true<\/EnableDiagnostics>$/m);
  assert.ok(!stdout.includes('\\n'));
});
