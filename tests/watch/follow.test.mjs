// --all and -n. Each test has a pid namespace of its own, so that --all sees only its processes.
import assert from 'node:assert/strict';
import { chmodSync, copyFileSync, cpSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { binary, root, scratch, startFor, tracepipeJson, until } from '../support/tool.mjs';
import { chunksIn, HOT, incidentsOf, pageDataOf, ticker } from './support.mjs';

const NEW_PIDS = ['--pid', '--fork', '--kill-child', '--mount-proc'];

/** A shell in a new pid namespace, with copies of the tool and the workload that any user can run. */
async function startHost(t) {
  const home = scratch();
  chmodSync(home, 0o777);
  cpSync(dirname(ticker), join(home, 'app'), { recursive: true });
  copyFileSync(binary, join(home, 'tracepipe'));
  const shell = startFor(t, 'unshare', [...NEW_PIDS, 'sh'], { cwd: home, env: { TMPDIR: home, HOME: home } });
  let started = 0;
  /** Starts a command in the background, and returns its pid. */
  const spawn = async (command) => {
    shell.child.stdin.write(`${command} </dev/null & echo "started ${++started} $!"\n`);
    return Number((await shell.waitFor(new RegExp(`started ${started} (\\d+)`)))[1]);
  };
  const folder = join(home, 'out/chunks');
  const chunksOf = (pid) => chunksIn(folder).filter((path) => path.includes(`-${pid}-`));
  const stop = async (pid) => {
    shell.child.stdin.write(`kill ${pid}; wait ${pid}; echo "watch ended $?"\n`);
    assert.equal((await shell.waitFor(/watch ended (\d+)/))[1], '0', shell.stderr);
  };
  return Object.assign(shell, { home, folder, spawn, chunksOf, stop, run: (command) => shell.child.stdin.write(`${command}\n`) });
}

const BUSY = 'work:5 sleep:120000';
const WATCH = './tracepipe watch --dir out --chunk 300ms --rate 997';

test('-n follows replicas and restarts, and one that hangs holds up no other', async (t) => {
  const host = await startHost(t);
  const hung = await host.spawn(`dotnet app/ticker.dll ${BUSY}`);
  await host.waitFor(/ready/);
  host.run(`kill -STOP ${hung}`);
  const watch = await host.spawn(`${WATCH} -n ticker --when exit --after 0s`);
  const first = await host.spawn(`dotnet app/ticker.dll ${BUSY}`);
  await until(() => host.chunksOf(first).length >= 2, 'chunks of the replica that works');
  host.run(`kill -KILL ${first}`);
  const second = await host.spawn(`dotnet app/ticker.dll ${BUSY}`);
  await until(() => host.chunksOf(second).length >= 2, 'chunks of the restarted replica');
  await host.stop(watch);

  const rows = tracepipeJson(['report', host.folder, 'processes']).rows;
  for (const pid of [first, second]) assert.ok(rows.some((row) => row.pid === pid && row.name === 'ticker' && row.cpu_ns > 0), JSON.stringify(rows));
  assert.deepEqual(incidentsOf(join(host.home, 'out')).map((path) => /ticker-(\d+)-exit/.exec(path)[1]), [`${first}`]);
});

test("--all reaches another user's container with the capabilities of the systemd unit", async (t) => {
  const host = await startHost(t);
  const unit = readFileSync(join(root, 'deploy/tracepipe-watch.service'), 'utf8');
  const capabilities = /^AmbientCapabilities=(.*)$/m.exec(unit)[1].split(' ').map((name) => `+${name.slice('CAP_'.length).toLowerCase()}`);
  const as = (uid) => `setpriv --reuid ${uid} --regid ${uid} --clear-groups`;
  // The app and its socket lie in folders that only the container has.
  const inside = `mount -t tmpfs none /mnt && cp -r app /mnt/ && TMPDIR=/mnt exec ${as(1654)} dotnet /mnt/app/ticker.dll ${BUSY}`;
  await host.spawn(`unshare ${NEW_PIDS.join(' ')} sh -c '${inside}'`);
  const watch = await host.spawn(`${as(61234)} --inh-caps ${capabilities} --ambient-caps ${capabilities} ${WATCH} --all --after 0s --rate 199`);
  const [, pid] = await host.waitFor(/Watching ticker \(process (\d+)\)/);
  await until(() => host.chunksOf(pid).length >= 3, 'chunks');
  host.run(`kill -USR1 ${watch}`);
  const [, incident] = await host.waitFor(/Wrote (\S+)\/summary\.txt/);
  await host.stop(watch);

  const top = tracepipeJson(['report', host.folder, 'top']);
  assert.equal(top.clock, 'cpu');
  assert.ok(top.rows.slice(0, 3).some((row) => row.function === HOT), JSON.stringify(top.rows));
  assert.match(pageDataOf(join(host.home, incident)), /\/home\/alice\/ticker\/Program\.cs/, "the container's PDB was found");
});
