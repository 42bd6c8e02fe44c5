// needs: dotnet perf-events
// Ten thousand chunks of processes that compile and free code, while others come and go.
import assert from 'node:assert/strict';
import { cpSync, linkSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jsonLines } from '../tests/support/judge.mjs';
import { binary, project, scratch, start, tracepipe } from '../tests/support/tool.mjs';
import { printTable } from './support/measure.mjs';
import { residentMiB } from './support/process.mjs';

const CHUNKS = 10_000;
const LASTING = 8;
const READINGS = 5;

// Under a name of its own, so that -n finds no other process.
const app = scratch();
const name = `soak${process.pid}`;
cpSync(project('tests/watch/workload'), app, { recursive: true });
for (const ending of ['.dll', '.runtimeconfig.json']) renameSync(join(app, `ticker${ending}`), join(app, name + ending));
const launch = (/** @type {string[]} */ ...args) => start('dotnet', [join(app, `${name}.dll`), ...args], { timeout: 0 });

const [dir, saved] = [scratch(), scratch()];
const lasting = Array.from({ length: LASTING }, () => launch());
const watch = start(binary, ['watch', '-n', name, '--dir', dir, '--chunk', '100ms', '--keep', '30s', '--profile', 'default', '--providers', 'Ticker:*:5'], { timeout: 0 });
const seen = new Set();
function saveChunks() {
  for (const file of readdirSync(join(dir, 'chunks')).filter((path) => path.endsWith('.zst') && !seen.has(path))) {
    linkSync(join(dir, 'chunks', file), join(saved, file));
    seen.add(file);
  }
}
await watch.waitFor(/Watching/);
for (const job of lasting) {
  for (; ![...seen].some((file) => file.includes(`-${job.pid}-`)); await sleep(100)) saveChunks();
  job.child.stdin.write('number 5\nchurn 40\n');
}

/** @type {(string | number)[][]} */
const rows = [['Chunks', 'Processes so far', "watch's own MiB", "A target's MiB"]];
let visitors = 0;
for (let visitor = launch('exit:0'); rows.length <= READINGS; await sleep(500)) {
  if (visitor.child.exitCode !== null || visitor.child.signalCode) visitor = launch('churn:10', 'sleep:2000', visitors++ % 2 ? 'exit:0' : 'crash');
  saveChunks();
  if (seen.size >= (CHUNKS * rows.length) / READINGS) {
    rows.push([`${seen.size}`, LASTING + visitors, residentMiB(watch.pid, 'RssAnon'), residentMiB(lasting[0].pid, 'RssAnon')]);
  }
}
const written = [];
for (const job of lasting) {
  job.child.stdin.write('stop\n');
  written.push(Number((await job.waitFor(/done stop (\d+)\n/))[1]));
}
watch.kill('SIGTERM');
assert.equal(await watch.exited, 0, watch.stderr);
saveChunks();
printTable(rows);

const events = jsonLines(tracepipe(['events', saved, '--json', '--event', 'Numbered']).stdout);
const total = written.reduce((a, b) => a + b);
const distinct = new Set(events.map((event) => `${event.pid} ${event.fields.number}`)).size;
printTable([['Numbered events written', 'Found', 'Missing', 'Doubled'], [total, events.length, total - distinct, events.length - distinct].map(String)]);
for (const job of lasting) job.kill();
assert.deepEqual([events.length, distinct], [total, total]);
