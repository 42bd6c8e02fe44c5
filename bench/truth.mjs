// How true the stacks and lines are: a longer run of tests/truth. SEEDS sets how many programs.
// needs: build dotnet dotnet8 aot-compilers perf-events
import { build, HOSTS, judge, MODES, record } from '../tests/truth/check.mjs';
import { agreement, recordCompiler, recordService, WITH_RUNTIME_WALKS } from '../tests/truth/real.mjs';
import { isBareRuntime, isIncomplete, shareOf, stacksOf } from '../tests/truth/stacks.mjs';
import { printTable } from './support/measure.mjs';

const SEEDS = Number(process.env.SEEDS ?? 4);
const RATE = ['--rate', '1999'];
const percent = (/** @type {number} */ share) => `${(100 * share).toFixed(2)}%`;

const built = Object.values(HOSTS).flatMap((host) => Array.from({ length: SEEDS }, (_, index) => build(index + 1, host)));
printTable([
  [`${SEEDS} generated programs on .NET ${Object.keys(HOSTS).join(' and ')}`, 'Samples', 'Every caller', 'A wrong line', 'A range', 'Bare runtime'],
  ...Object.keys(MODES).map((mode) => {
    const results = built.map((each) => judge(each.program, record(each, mode)));
    const samples = results.reduce((sum, result) => sum + result.samples, 0);
    const mean = (/** @type {'whole' | 'wrongLine' | 'range' | 'bareRuntime'} */ key) =>
      percent(results.reduce((sum, result) => sum + result[key] * result.samples, 0) / samples);
    return [mode, String(samples), mean('whole'), mean('wrongLine'), mean('range'), mean('bareRuntime')];
  }),
]);

/** @param {string} name @param {number} runs @param {(options: string[]) => Promise<string>} recordOnce */
async function realRow(name, runs, recordOnce) {
  const stacks = [];
  for (let run = 0; run < runs; run++) stacks.push(...stacksOf(await recordOnce(RATE)));
  const { pairs, share } = agreement(await recordOnce([...RATE, ...WITH_RUNTIME_WALKS]));
  return [name, String(stacks.reduce((sum, { count }) => sum + count, 0)), percent(1 - shareOf(stacks, isIncomplete)),
    `${percent(share)} of ${pairs}`, percent(shareOf(stacks, isBareRuntime))];
}

printTable([
  ['Real programs', 'Samples', 'Every caller', "As the runtime's walker", 'Bare runtime'],
  await realRow('The C# compiler', 4, async (options) => recordCompiler(options)),
  await realRow('ASP.NET Core, EF Core, SQLite', 1, (options) => recordService(options, 100)),
]);
