// Running `--page`, for tests and benchmarks.
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { extname, join } from 'node:path';
import { root } from './tool.mjs';

export const CHROME_BIN = join(root, 'tests/support/chromium');

/** The options that open a page without a window, and print its console. @param {string} address */
export const pageOptions = (address) => ['--page', address, '--headless', '--show-child-io'];

/** @type {Record<string, string>} */
const TYPES = { '.html': 'text/html', '.js': 'text/javascript', '.wasm': 'application/wasm' };

/**
 * An ordinary web server, with no special headers. The caller closes it.
 * @param {string} folder
 * @param {Record<string, string | ((query: string) => Promise<string>)>} files served before the folder's
 */
export async function serve(folder, files = {}) {
  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url ?? '', 'http://host');
    const name = pathname.slice(1) || 'index.html';
    const file = files[name] ?? (existsSync(join(folder, name)) ? readFileSync(join(folder, name)) : undefined);
    const content = typeof file === 'function' ? await file(search.slice(1)) : file;
    response.writeHead(content ? 200 : 404, { 'content-type': TYPES[extname(name)] ?? 'application/octet-stream' });
    response.end(content);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}/`, close: () => server.close().closeAllConnections() };
}

/** The milliseconds in a page's lines "phase NAME 123 ms", added up by name. @param {string} output */
export function phaseTimes(output) {
  /** @type {Record<string, number>} */
  const times = {};
  for (const [, name, ms] of output.matchAll(/phase (\w+) ([\d.]+) ms/g)) times[name] = (times[name] ?? 0) + Number(ms);
  return times;
}
