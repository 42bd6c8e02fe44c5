// Fields whose size the runtime's metadata misstates.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { listEvents } from '../support/events.mjs';
import { scratch, tracepipe } from '../support/tool.mjs';
import { HOSTS, workload } from './support.mjs';

const PROVIDERS = ['Anonymous', 'Manifest', 'Described'].map((name) => `Reading-${name}:*:5`).join();
const FLAG = { on: true, after: 7 };
const FLAGS = { on: true, off: false, text: 'abc', after: 7 };
const MONEY = { price: 12.5, after: 7 };

for (const [runtime, host] of Object.entries(HOSTS)) {
  test(`bools and decimals are read in each layout of .NET ${runtime}`, () => {
    const trace = join(scratch(), 'payloads.nettrace');
    tracepipe(['collect', '--providers', PROVIDERS, '-o', trace, '--', host, workload, 'payloads']);
    const events = listEvents(trace, '--provider', 'Reading-*');
    const fields = Object.fromEntries(events.map((event) => [`${event.provider.slice(8)} ${event.name}`, event.fields]));
    assert.deepEqual(fields, {
      'Anonymous Flag': FLAG,
      'Anonymous Flags': FLAGS,
      'Anonymous Money': MONEY,
      'Anonymous Kind': { size: 200, after: 7 },
      'Anonymous Nested': { inner: { on: true, price: -0.25 }, after: 7 },
      'Anonymous Lists': {},
      'Manifest Flag': FLAG,
      'Manifest Flags': FLAGS,
      'Described Flag': FLAG,
      'Described Flags': FLAGS,
      'Described Money': MONEY,
    });
    // The runtime describes none of the fields of such an event if one is an array.
    assert.deepEqual(events.filter((event) => event.undecoded).map((event) => event.undecoded), ['030001000107000000']);
  });
}
