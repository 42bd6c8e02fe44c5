// A run of a fixed time, with known CPU time and known waits for a processor.
import { join, Trace4, u32, u64, utf16 } from '../formats/encode.mjs';
import { at, save } from '../formats/traces.mjs';
import { method } from '../viewer/browser_trace.mjs';

const [CPU_CLOCK, MANAGED, CPU_WAIT] = [1, 2, 30];
const [LENGTH_NS, PERIOD_NS, NS_PER_TICK] = [10e9, 10e6, 100];

const NAMES = ['Total', 'Print', 'Parse'];
const addressOf = (index) => 0x1000 * (index + 1);

/** Ten seconds, of which the thread ran and waited for these shares. Its samples go round `turns`, which index NAMES. */
export function loadedTrace(running, waiting, turns = [1, 0, 0, 0]) {
  const samples = (running * LENGTH_NS) / PERIOD_NS;
  const event = (type, index, more) => ({ type, thread: 1, sequence: index + 1, ticks: at(Math.round((Math.min(index / samples, 1) * LENGTH_NS) / NS_PER_TICK)), ...more });
  const bytes = new Trace4({ pointerSize: 4 })
    .metadata(1, { provider: 'Microsoft-DotNETCore-SampleProfiler', id: 0, name: '' })
    .metadata(2, { provider: 'Microsoft-Windows-DotNETRuntimeRundown', id: 144, version: 1, name: '' })
    .metadata(3, { provider: 'Tracepipe', id: 1, name: 'SamplerInfo' })
    .metadata(4, { provider: 'Tracepipe', id: CPU_WAIT, name: 'CpuWait' })
    .stacks(1, NAMES.map((_, i) => [addressOf(i) + 0x10]))
    .events([
      event(3, 0, { payload: join(u32(CPU_CLOCK), u64(PERIOD_NS), u32(100), utf16('os')) }),
      ...Array.from({ length: samples }, (_, i) => event(1, i + 1, { stack: 1 + turns[i % turns.length], payload: u32(MANAGED) })),
      event(4, samples + 1, { payload: join([1, running, waiting].map((share) => u64(share * LENGTH_NS))) }),
      ...NAMES.map((name, i) => event(2, samples + 2 + i, { payload: method(addressOf(i), name) })),
    ])
    .end();
  return save(bytes, `ran-${running}-waited-${waiting}.nettrace`);
}
