// `globalThis.tracepipe`, and the functions that the library's C code calls.
/* global Module, wasmMemory, _tp_browser_serve, _tp_page_settle, _tp_page_start */
/* global _tp_page_is_held, _tp_page_add_port */
import { addChannel, blobChannel, closeChannel, copyText, download, readChannel, socketChannel, writeChannel } from './channels.js';
import { loader, noticeCatches, noticeSleeps } from './loader.js';
import { failure, newString, openSession, SAMPLER, sessionEnded } from './sessions.js';

const HOLD_CHECK_MS = 10;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const SHUT_DOWN = -71;

const clock = performance;
const clockOrigin = clock.timeOrigin;
// `tracepipe --serve` sets the global one, which a module's own must not hide.
const [shared, own] = [globalThis.tracepipeConfig, Module['tracepipeConfig']];
/** @type {import('./tracepipe.js').Config} */
const config = { ...shared, ...own, environment: { ...shared?.environment, ...own?.environment } };

/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;
let hasExited = false;
let isHeld = false;
/** What connect() waits for, by address. @type {Map<string, Signal>} */
const connections = new Map();

/** @typedef {{promise: Promise<void>, resolve(): void}} Signal */
function signal() {
  const made = /** @type {Signal} */ ({});
  made.promise = new Promise((resolve) => (made.resolve = resolve));
  return made;
}

const started = signal();
const resumed = signal();

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, Math.min(ms, LONGEST_TIMER_MS)));

/** Only from the event loop, where none of the program's functions can be running. */
function settle() {
  if (loader.hasHooks && !hasExited) _tp_page_settle();
}

function serve() {
  settle();
  if (!hasExited) _tp_browser_serve();
}

async function untilCallable() {
  await started.promise;
  if (hasExited) throw failure(SHUT_DOWN);
  settle();
}

async function hold() {
  while ((isHeld = _tp_page_is_held())) await sleep(HOLD_CHECK_MS);
  resumed.resolve();
}

loader.holdMain = (run) => {
  queueMicrotask(settle); // main() may leave by throwing, as emscripten_set_main_loop() does
  return isHeld ? resumed.promise.then(() => loader.holdMain(run)) : run();
};

/** @param {string} provider @param {import('./tracepipe.js').CollectOptions} options */
async function collect(provider, { durationSeconds = 10, extraProviders = [], skipDownload, bufferMB, stacks }) {
  const session = await api.startSession({ providers: [provider, ...extraProviders], bufferMB, stacks });
  await sleep(durationSeconds * 1000);
  return skipDownload ? session.stop() : session.download();
}

/** @type {import('./tracepipe.js').Tracepipe} */
const api = {
  available: true,
  ready: resumed.promise,
  async startSession(options = {}) {
    await untilCallable();
    return openSession(options);
  },
  collectCpuSamples: (options = {}) => collect(SAMPLER, options),
  collectMetrics: (options = {}) =>
    collect(`System.Diagnostics.Metrics:0x2:4:SessionId=SHARED;Metrics=*;RefreshInterval=${options.intervalSeconds ?? 1}`, options),
  async connect(url = 'ws://127.0.0.1:8088/diagnostics') {
    if (!/^wss?:[^,;]+$/.test(url)) throw new TypeError(`tracepipe: ${url} is not a ws:// or wss:// address`);
    await untilCallable();
    if (!connections.has(url)) {
      const error = _tp_page_add_port(newString(`${url},nosuspend`));
      if (error) throw failure(error);
      connections.set(url, signal());
    }
    return connections.get(url)?.promise;
  },
  startProfiler() {
    throw new Error('tracepipe: link with tracepipe::devtools, or tracepipe-flags --devtools');
  },
  stopProfiler() {},
};
globalThis.tracepipe = Module['tracepipe'] = api;

export const library = {
  api,
  config,
  loader,
  sessionEnded,
  copyText,
  read: readChannel,
  write: writeChannel,
  close: closeChannel,
  now: () => clockOrigin + clock.now(),
  settleSoon: () => queueMicrotask(settle),
  /** Called once the module's functions can be, before the program's constructors. */
  onStart() {},

  /** @param {boolean} hasHooks */
  start(hasHooks) {
    loader.hasHooks = hasHooks;
    noticeCatches();
    noticeSleeps();
    const entries = Object.entries(config.environment ?? {}).map(([name, value]) => `${name}=${value}\0`);
    _tp_page_start(newString(loader.name), newString(entries.join('')));
    try {
      if (config.session) api.startupSession = openSession(config.session);
      library.onStart();
    } catch (error) {
      console.error(error); // a faulty configuration must not stop the program
    }
    started.resolve();
    hold();
  },
  exit() {
    hasExited = true;
  },
  /** @param {number} delayMs negative for never */
  schedule(delayMs) {
    clearTimeout(timer);
    if (delayMs >= 0) timer = setTimeout(serve, Math.min(Math.ceil(delayMs), LONGEST_TIMER_MS));
  },
  /** @param {string} url */
  dial(url) {
    if (!connections.has(url)) connections.set(url, signal());
    try {
      // Any other address would be taken for a path on the page's own server.
      return /^wss?:/.test(url) ? addChannel(socketChannel(url, (isOpen) => {
        if (isOpen) connections.get(url)?.resolve();
        serve();
      })) : -1;
    } catch {
      return -1; // malformed, or forbidden to this page
    }
  },
  /** Fills a tp_calendar_time. @param {number} unixMs @param {number} address */
  splitTime(unixMs, address) {
    const date = new Date(unixMs);
    const parts = date.toISOString().split(/\D/, 7).map(Number); // from the year to the millisecond
    parts.splice(2, 0, date.getUTCDay());
    new Uint16Array(wasmMemory.buffer, address >>> 0).set(parts);
  },
  /** @param {string} path */
  createFile: (path) => addChannel(blobChannel((blob) => download(blob, path.replace(/.*\//, '')))),
};
