// What is recorded in a browser, where there is no CPU clock.
import { join, Trace4, u16, u32, u64, utf16 } from '../formats/encode.mjs';
import { at, save } from '../formats/traces.mjs';

const TICKS_PER_MS = 10_000;
const [EXTERNAL, MANAGED] = [1, 2];
export const method = (start, name) =>
  join([start, 7, start].map(u64), [0x100, 0, 8].map(u32), ['Shop.Cart', name, 'void  ()'].map(utf16), u16(0));

/** From .NET, whose samples are counts. One every 10 ms: 30 in Shop.Cart.Total, then 10 in its caller, Shop.Cart.Main. */
export function browserTrace() {
  const sample = (index, kind, stack) => ({ type: 1, thread: 1, sequence: index + 1, ticks: at(index * 10 * TICKS_PER_MS), stack, payload: u32(kind) });
  const name = (start, i) => ({ type: 2, thread: 2, sequence: i + 1, ticks: at(500 * TICKS_PER_MS), payload: method(start, ['Total', 'Main'][i]) });
  const bytes = new Trace4({ pointerSize: 4 })
    .metadata(1, { provider: 'Microsoft-DotNETCore-SampleProfiler', id: 0, name: '' })
    .metadata(2, { provider: 'Microsoft-Windows-DotNETRuntimeRundown', id: 144, version: 1, name: '' })
    .stacks(1, [[0x1010, 0x2010], [0x2020]])
    .events([sample(0, EXTERNAL, 0), ...Array.from({ length: 40 }, (_, i) => sample(i + 1, MANAGED, i < 30 ? 1 : 2))])
    .events([0x1000, 0x2000].map(name))
    .end();
  return save(bytes, 'browser.nettrace');
}

/** From libtracepipe, whose samples weigh elapsed time: `samples` of 10 ms in Shop.Cart.Total. `sampler` can name another. */
export function hooksTrace(sampler = 'hooks', samples = 200) {
  const CPU_CLOCK = 1;
  const event = (type, index, more) => ({ type, thread: 1, sequence: index + 1, ticks: at(index * 10 * TICKS_PER_MS), ...more });
  const bytes = new Trace4({ pointerSize: 4 })
    .metadata(1, { provider: 'Microsoft-DotNETCore-SampleProfiler', id: 0, name: '' })
    .metadata(2, { provider: 'Microsoft-Windows-DotNETRuntimeRundown', id: 144, version: 1, name: '' })
    .metadata(3, { provider: 'Tracepipe', id: 1, name: 'SamplerInfo' })
    .stacks(1, [[0x1010]])
    .events([
      event(3, 0, { payload: join(u32(CPU_CLOCK), u64(1e6), u32(100), utf16(sampler)) }),
      ...Array.from({ length: samples }, (_, i) => event(1, i + 1, { stack: 1, payload: join(u32(MANAGED), u64(10e6)) })),
      event(2, samples + 1, { payload: method(0x1000, 'Total') }),
    ])
    .end();
  return save(bytes, `${sampler}-${samples}.nettrace`);
}
