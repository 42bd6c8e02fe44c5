// The library's channels: WebSockets, and files that are kept as Blobs.
/* global wasmMemory */

/** What a channel's `read` and `write` give once it has ended. */
const ENDED = -1;
/** A slower tool than this leaves the session's buffer to fill, and then to count its losses. */
const MAX_UNSENT_BYTES = 64 << 20;
/** Pieces are gathered into a Blob, which the browser may keep on disk. */
const MAX_LOOSE_PIECES = 256;
const DOWNLOAD_LIFETIME_MS = 60000;

/**
 * `read` and `write` return a count of bytes, 0 for "not now", or ENDED.
 * @typedef {{read?(into: Uint8Array): number, write(bytes: Uint8Array): number, close(): void}} Channel
 */

/** @type {Map<number, Channel>} */
const channels = new Map();
let lastChannel = 0;

/** @param {Channel} channel */
export function addChannel(channel) {
  channels.set(++lastChannel, channel);
  return lastChannel;
}

/** @param {number} address @param {number} size */
export const memoryAt = (address, size) => new Uint8Array(wasmMemory.buffer, address >>> 0, size);

/**
 * Writes as much of a text as fits, and a terminator. The encoder does not take shared memory.
 * @param {string} text @param {number} address @param {number} capacity
 */
export function copyText(text, address, capacity) {
  const bytes = new Uint8Array(capacity);
  new TextEncoder().encodeInto(text, bytes.subarray(0, -1));
  memoryAt(address, capacity).set(bytes);
}

/** @param {number} id @param {number} address @param {number} size */
export const readChannel = (id, address, size) => channels.get(id)?.read?.(memoryAt(address, size)) ?? ENDED;

/** The bytes are copied: neither sockets nor Blobs take shared memory. @type {typeof readChannel} */
export const writeChannel = (id, address, size) => channels.get(id)?.write(memoryAt(address, size).slice()) ?? ENDED;

/** @param {number} id */
export function closeChannel(id) {
  channels.get(id)?.close();
  channels.delete(id);
}

/** @param {(blob: Blob) => void} closed @returns {Channel} */
export function blobChannel(closed) {
  /** @type {BlobPart[]} */
  let pieces = [];
  return {
    write(bytes) {
      if (pieces.push(/** @type {BlobPart} */ (bytes)) > MAX_LOOSE_PIECES) pieces = [new Blob(pieces)];
      return bytes.length;
    },
    close: () => closed(new Blob(pieces, { type: 'application/octet-stream' })),
  };
}

/** Does nothing where there is no document. @param {Blob} blob @param {string} name */
export function download(blob, name) {
  if (!globalThis.document) return;
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}

/** @param {string} url @param {(isOpen: boolean) => void} changed @returns {Channel} */
export function socketChannel(url, changed) {
  const socket = new WebSocket(url);
  /** @type {Uint8Array[]} */
  const inbox = [];
  socket.binaryType = 'arraybuffer';
  socket.onopen = socket.onclose = () => changed(socket.readyState === socket.OPEN);
  socket.onmessage = ({ data }) => {
    if (data.byteLength) inbox.push(new Uint8Array(data));
    changed(true);
  };
  return {
    read(into) {
      const [message] = inbox;
      if (!message) return socket.readyState > socket.OPEN ? ENDED : 0;
      const count = Math.min(into.length, message.length);
      into.set(message.subarray(0, count));
      if (count < message.length) inbox[0] = message.subarray(count);
      else inbox.shift();
      return count;
    },
    write(bytes) {
      if (socket.readyState > socket.OPEN) return ENDED;
      if (socket.readyState < socket.OPEN || socket.bufferedAmount > MAX_UNSENT_BYTES) return 0;
      if (bytes.length) socket.send(/** @type {BufferSource} */ (bytes));
      return bytes.length;
    },
    close() {
      socket.onopen = socket.onclose = socket.onmessage = null;
      socket.close();
    },
  };
}
