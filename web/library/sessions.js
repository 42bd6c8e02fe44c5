// Sessions that the page starts, and that end in a Blob.
/* global _tp_page_allocate, _tp_page_start_session, _tp_page_stop_session */
import { addChannel, blobChannel, closeChannel, download, memoryAt } from './channels.js';

export const SAMPLER = 'Microsoft-DotNETCore-SampleProfiler';
const NO_MEMORY = -48;
const BYTES_PER_MB = 1 << 20;

/** By Emscripten's errno. @type {Record<number, string>} */
const REASONS = {
  28: 'a provider is not Name[:keywords[:level[:key=value]]], or bufferMB is below 0.25',
  33: 'too many sessions or connections',
  48: 'out of memory',
  71: 'the program has shut the library down',
};

/** @param {number} error a negative errno */
export const failure = (error) => new Error(`tracepipe: ${REASONS[-error] ?? `error ${-error}`}`);

/** A copy for C, which takes it over. @param {string} text */
export function newString(text) {
  const bytes = new TextEncoder().encode(`${text}\0`);
  const address = _tp_page_allocate(bytes.length);
  if (!address) throw failure(NO_MEMORY);
  memoryAt(address, bytes.length).set(bytes);
  return address;
}

/** By channel. @type {Map<number, (error: number, events: number, lost: number) => void>} */
const endings = new Map();

/** @param {number} channel @param {number} error @param {number} events @param {number} lost */
export const sessionEnded = (channel, error, events, lost) => endings.get(channel)?.(error, events, lost);

/** @param {import('./tracepipe.js').SessionOptions} options @returns {import('./tracepipe.js').Session} */
export function openSession({ providers = ['*', SAMPLER], bufferMB = 16, stacks = true }) {
  /** @type {(blob: Blob) => void} */
  let resolve;
  /** @type {Promise<Blob>} */
  const trace = new Promise((settle) => (resolve = settle));
  const channel = addChannel(blobChannel((blob) => resolve(blob)));
  const list = newString([providers].flat().join());
  const id = _tp_page_start_session(list, Math.min(Math.max(bufferMB, 0), 1024) * BYTES_PER_MB, stacks, channel);
  if (id < 0) {
    closeChannel(channel);
    throw failure(id);
  }
  /** @type {import('./tracepipe.js').Session} */
  const session = {
    stop() {
      if (endings.has(channel)) _tp_page_stop_session(id);
      return trace;
    },
    async download(name = `trace.${Date.now()}.nettrace`) {
      download(await session.stop(), name);
      return trace;
    },
  };
  endings.set(channel, (error, events, lost) => {
    endings.delete(channel);
    session.result = { events, lost, error: error ? failure(error) : undefined };
    closeChannel(channel);
  });
  return session;
}
