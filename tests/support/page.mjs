// Starting the tool as a page's server.
import { binary, start } from './tool.mjs';

/**
 * Starts a verb on a free port, stopped with the test `t`, and waits until it listens. Adds
 * `authority` (HOST:PORT), `url` and `socketUrl` to the job.
 * @param {{after(cleanup: () => void): void}} t @param {string[]} args
 * @param {import('./tool.mjs').RunOptions} [options]
 */
export async function listen(t, args, options) {
  const job = start(binary, [...args, '--listen', '127.0.0.1:0'], options);
  t.after(() => job.kill());
  const [, authority] = await job.waitFor(/(?:http|ws):\/\/(127\.0\.0\.1:\d+)/);
  return Object.assign(job, { authority, url: `http://${authority}/`, socketUrl: `ws://${authority}/diagnostics` });
}
