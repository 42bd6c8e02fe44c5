// The commands of programs to record.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { compilerCommand } from '../../tests/support/sdk.mjs';
import { project, scratch } from '../../tests/support/tool.mjs';

/** Two threads do a fixed amount of work, and it prints how long they took. */
export const busyThreads = () => ['dotnet', join(project('tests/sampler/managed'), 'managed.dll'), 'fixed', '40000'];

/** The C# compiler on a tiny program, which is all start-up. */
export function compilerStartUp() {
  const folder = scratch();
  const source = join(folder, 'hello.cs');
  writeFileSync(source, 'using System.Linq;\nSystem.Console.WriteLine(args.Where(word => word.Length > 1).Count());\n');
  return compilerCommand([`-out:${join(folder, 'hello.dll')}`, source], /^System\.(Private\.CoreLib|Runtime|Console|Linq|Collections)\.dll$/);
}
