// @ts-nocheck: a benchmark imports this test helper, which has no types.
// Services under load, and recordings of them.
import assert from 'node:assert/strict';
import { chownSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { binary, cache, project, root, runOk, scratch, start, tracepipeJson } from '../support/tool.mjs';

export const HOSTS = { 10: 'dotnet', 8: join(cache, 'aspnet8/lib/dotnet/dotnet') };
const NOBODY = 65534;
const DEBIAN_POSTGRES = '/usr/lib/postgresql';

/** A server of our own, which listens only on a socket in a new folder. */
export async function startPostgres() {
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
  const programs = [...versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin')), join(cache, 'postgres/bin')]
    .find((folder) => existsSync(join(folder, 'postgres')));
  const folder = scratch();
  // It refuses to run as root.
  const options = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY, cwd: folder } : {};
  if (options.uid) chownSync(folder, NOBODY, NOBODY);
  runOk(join(programs, 'initdb'), ['--no-sync', '--auth=trust', '--username=tester', '--no-locale', join(folder, 'data')], options);
  const server = start(join(programs, 'postgres'), ['-D', join(folder, 'data'), '-k', folder, '-h', ''], options);
  await server.waitFor(/ready to accept connections/);
  return {
    connection: `Host=${folder};Username=tester;Password=secret-password;Database=postgres`,
    stop: () => server.kill('SIGQUIT') && server.exited,
  };
}

/** tests/requests/workload, with its settings in the environment, since a trace holds the command line. */
export async function startWorkload(host, settings = {}, { wrapper, ...options } = {}) {
  const [program, ...args] = [...wrapper ?? [], host, join(project('tests/requests/workload'), 'workload.dll')];
  const job = start(program, args, { env: settings, ...options });
  const [, url, http2Url] = await job.waitFor(/listening on (\S+) and (\S+)/);
  const get = async (path, headers) => (await fetch(url + path, { headers })).text();
  return Object.assign(job, { url, http2Url, get });
}

/** Records a process while `traffic` runs, and returns the trace's path. */
export async function record(pid, options, traffic, trace = join(scratch(), 'requests.nettrace')) {
  const tool = start(binary, ['collect', '-p', `${pid}`, '-o', trace, ...options]);
  await tool.waitFor(/Recording/);
  try {
    await traffic();
  } finally {
    tool.kill('SIGINT');
  }
  assert.equal(await tool.exited, 0, tool.stderr);
  return trace;
}

export const report = (trace, ...args) => tracepipeJson(['report', trace, ...args]);
export const noteKeys = (answer) => answer.notes.map(({ key }) => key);

/** "Waits.cs:12" for the line of a folder's sources that ends in this comment. */
export function markedLine(folder, comment) {
  for (const file of readdirSync(join(root, folder)).filter((name) => name.endsWith('.cs'))) {
    const index = readFileSync(join(root, folder, file), 'utf8').split('\n').findIndex((line) => line.endsWith(`// ${comment}`));
    if (index >= 0) return `${file}:${index + 1}`;
  }
  return assert.fail(`no line is marked "${comment}"`);
}

/** The same for a row of a view. */
export const lineOf = ({ file, line }) => `${file?.split('/').pop()}:${line}`;
