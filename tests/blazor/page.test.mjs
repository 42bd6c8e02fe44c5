// A build with diagnostics through --page, from a server that knows nothing of tracepipe.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test, { after } from 'node:test';
import { CHROME_BIN, pageOptions, serve } from '../support/own_browser.mjs';
import { binary, project, scratch, startFor, tracepipe, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';

const HOT = 'Shop.Pricing.FindBestDiscount';
const app = project('examples/blazor');
const server = await serve(app);
after(server.close);

const open = (t, verb, address = server.url) => startFor(t, binary, [...verb, ...pageOptions(address)], { env: { CHROME_BIN } });

async function stop(job) {
  job.kill('SIGINT');
  assert.equal(await job.exited, 0, job.stderr);
}

async function recordUntilHot(t, options, address) {
  const file = join(scratch(), 'app.nettrace');
  const job = open(t, ['collect', '-o', file, ...options], address);
  await until(() => tryTracepipe(['report', file, 'top', '--json']).stdout.includes(HOT), 'the hot method');
  await stop(job);
  return file;
}

test('events', async (t) => {
  const job = open(t, ['events', '--clrevents', 'jit', '--clreventlevel', '5']);
  await job.waitFor(/Method\/Load.*FindBestDiscount/);
  await stop(job);
});

test('counters', async (t) => {
  const job = open(t, ['counters', 'monitor', '--counters', 'Shop']);
  await job.waitFor(/orders/);
  await stop(job);
});

test('a heap snapshot', async (t) => {
  const file = join(scratch(), 'app.gcdump');
  const job = open(t, ['heap', 'collect', '-o', file]);
  assert.equal(await job.exited, 0, job.stderr);
  assert.ok(tracepipeJson(['heap', 'report', file, '-n', '5000']).rows.some((row) => row.type.startsWith('Shop.')));
});

test('the relinked runtime gives C# stacks in real time too', async (t) => {
  const top = tracepipeJson(['report', await recordUntilHot(t, []), 'top']);
  assert.equal(top.sampler, 'page');
  assert.ok(!top.notes.some((note) => note.key === 'no_managed_stacks'));
});

test("the runtime's own sampler says that it counts calls", async (t) => {
  const { stdout } = tracepipe(['report', await recordUntilHot(t, ['--sampler', 'runtime'], app)]);
  assert.match(stdout, /Top functions: .*counting calls/);
  assert.doesNotMatch(stdout, /CPU time/);
});
