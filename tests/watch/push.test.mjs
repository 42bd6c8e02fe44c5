// What goes to Pyroscope, judged by protoc and pprof. Our server stands in for Pyroscope's.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { binary, runOk, scratch, start, tracepipe, until } from '../support/tool.mjs';
import { HOT, lineOf, metricsOf, startStore, startTicker, startWatch, ticker } from './support.mjs';

const work = scratch();
writeFileSync(
  join(work, 'push.proto'),
  `syntax = "proto3";
  message Request { repeated Series series = 1; }
  message Series { repeated Label labels = 1; repeated Sample samples = 2; }
  message Label { string name = 1; string value = 2; }
  message Sample { bytes profile = 1; string id = 2; }`,
);
const trace = join(work, 'app.nettrace');
tracepipe(['collect', '--requests', '--profile', 'gc-verbose', '-o', trace, '--', 'dotnet', ticker, 'everything']);

const ESCAPES = { n: '\n', r: '\r', t: '\t' };
const unescape = (text) => text.replace(/\\(\d{3}|.)/g, (_, code) => (code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code)));

/** Each series of a request, with its profile as pprof prints it. */
function decode(body) {
  const text = runOk('protoc', ['--decode=Request', 'push.proto'], { cwd: work, input: body }).stdout;
  assert.doesNotMatch(text, /^\s*\d+[: ]/m, 'there are no unknown fields');
  return text.split(/^series \{/m).slice(1).map((series) => {
    const path = join(scratch(), 'profile.pb.gz');
    writeFileSync(path, Buffer.from(unescape(/profile: "(.*)"/.exec(series)[1]), 'latin1'));
    const labels = [...series.matchAll(/name: "(.*)"\s+value: "(.*)"/g)].map(([, name, value]) => [name, value]);
    assert.equal(new Map(labels).size, labels.length);
    return { labels: Object.fromEntries(labels), id: /id: "(.*)"/.exec(series)[1], raw: () => runOk('go', ['tool', 'pprof', '-raw', path]).stdout };
  });
}

/** `answer` gives the status, or nothing to leave the client waiting. */
async function serve(t, tls) {
  const state = { requests: [], answer: () => 200 };
  const handle = async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const status = state.answer();
    state.requests.push({ body, status, url: request.url, method: request.method, headers: request.headers });
    if (status) response.writeHead(status).end(status === 200 ? '' : '{"code":"some_code","message":"the reason"}');
  };
  const server = tls ? createSecureServer(tls, handle) : createServer(handle);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.after(() => server.close().closeAllConnections());
  return Object.assign(state, { server, url: tls ? `https://localhost:${server.address().port}` : `http://127.0.0.1:${server.address().port}` });
}

async function push(args, env = {}) {
  const job = start(binary, ['push', trace, ...args], { env });
  return { status: await job.exited, stderr: job.stderr };
}

test('a push has each kind of profile, under the types that Grafana knows', async (t) => {
  const server = await serve(t);
  const result = await push(['--url', `${server.url}/prefix/`, '--label', 'env=a', '--label', 'env=tést', '--tenant', 'team-7'], { TRACEPIPE_PUSH_CREDENTIALS: 'a-token' });
  assert.equal(result.status, 0, result.stderr);
  const [{ body, url, method, headers }] = server.requests;
  assert.deepEqual([method, url, headers['content-type'], headers['x-scope-orgid'], headers.authorization], ['POST', '/prefix/push.v1.PusherService/Push', 'application/proto', 'team-7', 'Bearer a-token']);

  const series = decode(body);
  const types = series.map(({ labels, raw }) => {
    const [, period, weight] = /PeriodType: (.*)[^]*Samples:\n\S+ (\S+)/.exec(raw());
    return [labels.__name__, ...weight.split('/'), ...period.split(' ')].join(':');
  });
  assert.deepEqual(types.toSorted(), [
    'block:delay:nanoseconds:contentions:count',
    'exception:exception:count:cpu:nanoseconds',
    'memory:alloc_space:bytes:space:bytes',
    'mutex:delay:nanoseconds:contentions:count',
    'process_cpu:cpu:nanoseconds:cpu:nanoseconds',
  ]);
  for (const { labels, id } of series) {
    assert.deepEqual({ ...labels, __name__: '' }, { __name__: '', __delta__: 'false', env: 't\\303\\251st', service_name: 'ticker' });
    assert.match(id, /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
  }
  const cpu = series.find(({ labels }) => labels.__name__ === 'process_cpu').raw();
  assert.ok(cpu.includes(`${HOT} /home/alice/ticker/Program.cs:${lineOf('tests/watch/workload/Program.cs', '// hot line')}`));
  assert.doesNotMatch(cpu, /thread_(id|name):/, 'each value of a label would become a series');
});

test('TLS checks the certificate, and credentials come from a file as people save it', async (t) => {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(work, name));
  runOk('openssl', ['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', key, '-out', cert, '-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost']);
  const server = await serve(t, { key: readFileSync(key), cert: readFileSync(cert) });
  const file = join(work, 'credentials');
  const args = ['--url', server.url, '--credentials-file', file];
  writeFileSync(file, '\ufeff123:s3cret\r\n');
  assert.equal((await push(args)).status, 1);
  assert.equal((await push([...args.with(1, server.url.replace('localhost', '127.0.0.1')), '--ca-file', cert])).status, 1);
  assert.deepEqual(server.requests, []);

  for (const contents of ['\ufeff123:s3cret\r\n', Buffer.from('\ufeff 123:s3cret \r\n', 'utf16le')]) {
    writeFileSync(file, contents);
    const result = await push([...args, '--ca-file', cert]);
    assert.equal(result.status, 0, result.stderr);
    assert.equal(server.requests.pop().headers.authorization, `Basic ${btoa('123:s3cret')}`);
  }
  writeFileSync(file, 'user\npassword\n');
  assert.match((await push(args)).stderr, /credentials: cannot read credentials\. Give one line/);
  assert.match((await push(['--url', server.url.replace('//', '//me:pw@')])).stderr, /the URL has credentials/);
});

test('the exit code says whether to try again', async (t) => {
  const server = await serve(t);
  for (const [status, code] of [[400, 2], [404, 2], [307, 2], [401, 1], [429, 1], [503, 1]]) {
    server.answer = () => status;
    const result = await push(['--url', server.url]);
    assert.equal(result.status, code, `${status}`);
    assert.match(result.stderr, new RegExp(`answered ${status}`));
  }
  assert.equal(server.requests.length, 6);
});

test('watch records on while the server stalls, refuses or is away, and then sends it all once', async (t) => {
  const server = await serve(t);
  server.answer = () => undefined;
  const app = await startTicker(t, ['work:5'], { env: { OTEL_SERVICE_NAME: 'checkout' } });
  const watch = await startWatch(t, ['-p', app.pid, '--rate', '997', '--push', server.url, '--label', 'env=test', '--metrics-listen', '127.0.0.1:0']);
  await until(() => server.requests.length > 0, 'the first push');
  await watch.moreChunks(3);
  // A chunk's file appears a moment before it joins the backlog.
  await until(async () => (await metricsOf(watch)).push_backlog_chunks >= 2, 'a backlog');
  assert.equal(server.requests.length, 1);

  server.answer = () => 503;
  server.server.closeAllConnections();
  await until(() => server.requests.length > 1, 'a second try');
  server.answer = () => 200;
  await watch.waitFor(/Pushing works again/);
  await until(async () => (await metricsOf(watch)).pushed_chunks_total >= 4, 'the backlog to be sent');
  const metrics = await metricsOf(watch);
  assert.ok(metrics.failed_pushes_total >= 2 && metrics.unpushed_chunks_total === 0);
  await watch.stop();

  const ids = server.requests.map(({ body }) => decode(body)[0].id);
  const accepted = ids.filter((_, i) => server.requests[i].status === 200);
  assert.equal(new Set(accepted).size, accepted.length);
  assert.equal(accepted[0], ids[0], 'a second try has the same id');
  const { labels } = decode(server.requests[0].body)[0];
  assert.deepEqual([labels.service_name, labels.host, labels.env], ['checkout', hostname(), 'test']);
});

test('samples carry their route, and a stop does not wait for a server that is away', async (t) => {
  const server = await serve(t);
  const store = await startStore(t);
  const watch = await startWatch(t, ['-p', store.pid, '--requests', '--rate', '997', '--push', server.url]);
  let seen = 0;
  await until(async () => {
    await (await fetch(`${store.url}/spin/20`)).text();
    return server.requests.length > seen && decode(server.requests[seen++].body).some(({ raw }) => raw().includes('route:[GET /spin/{ms}]'));
  }, 'a profile with a route');
  server.server.close().closeAllConnections();
  await watch.waitFor(/cannot push: cannot reach/);
  await watch.stop();
  assert.match(watch.stderr, /chunks? could not be pushed/);
});
