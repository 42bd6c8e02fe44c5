// The Mono AOT compiler reads only PE files, and a published web app has only Webcil.

const PE = 0x80;
const OPTIONAL = PE + 24;
const SECTIONS = OPTIONAL + 224;
const HEADERS_BYTES = 0x400;
const WEBCIL_HEADER_BYTES = 28;

/** A PE file with the sections of the Webcil in a .wasm file. @param {Buffer} wasm */
export function webcilToPe(wasm) {
  const webcil = wasm.subarray(wasm.indexOf('WbIL'));
  const count = webcil.readUInt16LE(8);
  const headers = Buffer.alloc(HEADERS_BYTES);
  headers.write('MZ');
  headers.writeUInt32LE(PE, 0x3c);
  headers.write('PE', PE);
  headers.writeUInt16LE(0x14c, PE + 4); // machine
  headers.writeUInt16LE(count, PE + 6);
  headers.writeUInt16LE(SECTIONS - OPTIONAL, PE + 20);
  headers.writeUInt16LE(0x10b, OPTIONAL); // 32-bit
  headers.writeUInt32LE(16, OPTIONAL + 92); // number of directories
  webcil.copy(headers, OPTIONAL + 208, 12, 20); // the CLI directory
  for (let i = 0; i < count; i++) {
    const from = WEBCIL_HEADER_BYTES + 16 * i;
    const to = SECTIONS + 40 * i + 8;
    webcil.copy(headers, to, from, from + 12); // sizes and address
    headers.writeUInt32LE(HEADERS_BYTES + webcil.readUInt32LE(from + 12), to + 12);
  }
  return Buffer.concat([headers, webcil]);
}
