// A run of a fixed time, with known CPU time and known waits for a processor.
import { join, Trace4, u32, u64, utf16 } from '../formats/encode.mjs';
import { at, save } from '../formats/traces.mjs';
import { method } from '../viewer/browser_trace.mjs';

const [CPU_CLOCK, MANAGED, CPU_WAIT] = [1, 2, 30];
const [LENGTH_NS, PERIOD_NS, NS_PER_TICK] = [10e9, 10e6, 100];

/** Ten seconds, of which the thread ran and waited for these shares. Three quarters of its work is Total. */
export function loadedTrace(running, waiting) {
  const samples = (running * LENGTH_NS) / PERIOD_NS;
  const event = (type, index, more) => ({ type, thread: 1, sequence: index + 1, ticks: at(Math.round((Math.min(index / samples, 1) * LENGTH_NS) / NS_PER_TICK)), ...more });
  const bytes = new Trace4({ pointerSize: 4 })
    .metadata(1, { provider: 'Microsoft-DotNETCore-SampleProfiler', id: 0, name: '' })
    .metadata(2, { provider: 'Microsoft-Windows-DotNETRuntimeRundown', id: 144, version: 1, name: '' })
    .metadata(3, { provider: 'Tracepipe', id: 1, name: 'SamplerInfo' })
    .metadata(4, { provider: 'Tracepipe', id: CPU_WAIT, name: 'CpuWait' })
    .stacks(1, [[0x1010], [0x2010]])
    .events([
      event(3, 0, { payload: join(u32(CPU_CLOCK), u64(PERIOD_NS), u32(100), utf16('os')) }),
      ...Array.from({ length: samples }, (_, i) => event(1, i + 1, { stack: i % 4 ? 1 : 2, payload: u32(MANAGED) })),
      event(4, samples + 1, { payload: join([1, running, waiting].map((share) => u64(share * LENGTH_NS))) }),
      event(2, samples + 2, { payload: method(0x1000, 'Total') }),
      event(2, samples + 3, { payload: method(0x2000, 'Print') }),
    ])
    .end();
  return save(bytes, `ran-${running}-waited-${waiting}.nettrace`);
}
