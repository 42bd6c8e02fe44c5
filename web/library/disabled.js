// `globalThis.tracepipe` in the production flavour: everything succeeds, and traces are empty.
/* global Module */

const empty = async () => new Blob();

/** @type {import('./tracepipe.js').Tracepipe} */
export const library = {
  available: false,
  ready: Promise.resolve(),
  startSession: async () => ({ stop: empty, download: empty }),
  collectCpuSamples: empty,
  collectMetrics: empty,
  async connect() {},
  startProfiler() {},
  stopProfiler() {},
};
globalThis.tracepipe = Module['tracepipe'] = library;
