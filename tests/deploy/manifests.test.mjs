// The files of deploy/, judged by systemd and by a Kubernetes API server that has no nodes.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { test } from 'node:test';
import { binary, cache, root, run, runOk, scratch, startFor, tracepipe, until } from '../support/tool.mjs';

const read = (name) => readFileSync(join(root, 'deploy', name), 'utf8');
const TOKEN = 'test-token';

function assertWatchTakes(words) {
  const help = tracepipe(['watch', '--help']).stdout;
  assert.equal(words[1], 'watch');
  for (const flag of words.filter((word) => word.startsWith('--'))) assert.match(help, new RegExp(`^ .*${flag}\\b`, 'm'));
}

test('systemd accepts the unit without a remark', () => {
  const unit = join(scratch(), 'tracepipe-watch.service');
  const verify = (text) => {
    writeFileSync(unit, text.replace('/usr/bin/tracepipe', binary));
    const { status, stdout, stderr } = run('systemd-analyze', ['verify', unit]);
    return `${status}${stdout}${stderr}`;
  };
  const text = read('tracepipe-watch.service');
  assert.equal(verify(text), '0');
  assert.notEqual(verify(text.replace('DynamicUser', 'DynamicUsr')), '0');
  assertWatchTakes(/^ExecStart=(.*)$/m.exec(text)[1].split(' '));
});

async function freePort() {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Returns a function that calls the API. */
async function startApiServer(t) {
  const cwd = scratch();
  const tools = join(cache, 'kubernetes/bin');
  const [store, peers, port] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`, await freePort()];
  runOk('openssl', ['genrsa', '-out', 'accounts.key', '2048'], { cwd });
  writeFileSync(join(cwd, 'tokens.csv'), `${TOKEN},admin,1,system:masters\n`);
  startFor(t, join(tools, 'etcd'), ['--listen-client-urls', store, '--advertise-client-urls', store, '--listen-peer-urls', peers], { cwd });
  const flags = {
    'etcd-servers': store, 'bind-address': '127.0.0.1', 'advertise-address': '127.0.0.1', 'secure-port': port, 'cert-dir': 'certs',
    'token-auth-file': 'tokens.csv', 'endpoint-reconciler-type': 'none', 'service-cluster-ip-range': '10.0.0.0/24',
    'service-account-key-file': 'accounts.key', 'service-account-signing-key-file': 'accounts.key', 'service-account-issuer': 'https://localhost',
  };
  const server = startFor(t, join(tools, 'kube-apiserver'), Object.entries(flags).map(([name, value]) => `--${name}=${value}`), { cwd });
  const call = (path, body) =>
    new Promise((resolve) => {
      const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/yaml' };
      const sent = request({ host: '127.0.0.1', port, path, method: body ? 'POST' : 'GET', headers, rejectUnauthorized: false }, async (response) =>
        resolve({ status: response.statusCode, warning: response.headers.warning, text: `${Buffer.concat(await response.toArray())}` }),
      );
      sent.on('error', () => resolve({})).end(body);
    });
  await until(async () => assert.equal(server.child.exitCode, null, server.stderr) ?? (await call('/readyz')).status === 200, 'the API server');
  return call;
}

test('Kubernetes accepts both manifests, and the sidecar meets the restricted standard', async (t) => {
  const call = await startApiServer(t);
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'strict', labels: { 'pod-security.kubernetes.io/warn': 'restricted' } } };
  assert.equal((await call('/api/v1/namespaces', JSON.stringify(namespace))).status, 201);
  const create = (kind, text) => call(`/apis/apps/v1/namespaces/strict/${kind}?dryRun=All&fieldValidation=Strict`, text);

  const sidecar = await create('deployments', read('sidecar.yaml'));
  assert.deepEqual([sidecar.status, sidecar.warning], [201, undefined], sidecar.text);
  assertWatchTakes(JSON.parse(sidecar.text).spec.template.spec.initContainers[0].command);

  const daemon = await create('daemonsets', read('daemonset.yaml'));
  assert.equal(daemon.status, 201, daemon.text);
  assert.match(daemon.warning, /hostPID/);
  const [{ command, args }] = JSON.parse(daemon.text).spec.template.spec.containers;
  assertWatchTakes([...command, ...args]);
  assert.equal((await create('daemonsets', read('daemonset.yaml').replace('hostPID: true', 'hostPid: true'))).status, 400);
});
