// The page's end of a WebSocket, for headers and faults that a real browser does not produce.
import { randomBytes } from 'node:crypto';
import { request } from 'node:http';

const FINAL_BINARY_FRAME = 0x82;
const MASKED_WITH_LONG_LENGTH = 0xff;

/** Asks for a WebSocket, and gives the status and the connection. */
export function upgrade(server, headers = {}) {
  return new Promise((resolve, reject) => {
    const settle = (response, socket = response.socket) => {
      socket.on('error', () => socket.destroy()); // the server is killed at the end of a test
      resolve({ status: response.statusCode, socket });
    };
    request(`${server.url}diagnostics`, {
      agent: false,
      headers: {
        connection: 'Upgrade', upgrade: 'websocket', 'sec-websocket-version': '13',
        'sec-websocket-key': randomBytes(16).toString('base64'), ...headers,
      },
    }).on('upgrade', settle).on('response', settle).on('error', reject).end();
  });
}

/** Sends one message, with a mask of zeros. */
export function send(socket, bytes) {
  const header = Buffer.alloc(14);
  header.set([FINAL_BINARY_FRAME, MASKED_WITH_LONG_LENGTH]);
  header.writeBigUInt64BE(BigInt(bytes.length), 2);
  socket.write(Buffer.concat([header, bytes]));
}

/** The frame in which a server sends a message of under 126 bytes. */
export const frameOf = (bytes) => Buffer.concat([Buffer.of(FINAL_BINARY_FRAME, bytes.length), bytes]);

/** Connects and advertises as the page `pid`. */
export async function dial(server, pid) {
  const { socket } = await upgrade(server);
  const advertise = Buffer.concat([Buffer.from('ADVR_V1\0'), randomBytes(16), Buffer.alloc(10)]);
  advertise.writeUInt32LE(pid, 24);
  send(socket, advertise);
  return socket;
}
