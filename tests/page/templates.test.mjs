// The SDK's two templates, with a slow method added, under `dotnet run` and an installed tracepipe.
import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { preset, runOk, scratch, startFor } from '../support/tool.mjs';
import { startRecording, topOf } from './support.mjs';

const SLOW_METHOD = `
@code {
    protected override void OnAfterRender(bool firstRender) => Console.WriteLine($"checksum {SlowChecksum()}");

    static long SlowChecksum()
    {
        long sum = 0;
        for (int i = 0; i < 10_000_000; i++)
            sum = sum * 31 + i;
        return sum;
    }
}
`;

// Compressing the framework's files is most of a first build, and changes nothing that the page runs.
const QUICK_BUILD = { CompressionEnabled: 'false' };

const prefix = scratch();
runOk('cmake', ['--install', preset('release'), '--prefix', prefix]);

for (const { template, server, counter } of [
  { template: ['blazorwasm'], server: '.', counter: 'Pages/Counter.razor' },
  { template: ['blazor', '--interactivity', 'WebAssembly'], server: 'Shop', counter: 'Shop.Client/Pages/Counter.razor' },
]) {
  test(`dotnet new ${template.join(' ')}`, async (t) => {
    const cwd = scratch();
    runOk('dotnet', ['new', ...template, '--name', 'Shop', '--output', '.', '--no-update-check'], { cwd });
    appendFileSync(join(cwd, counter), SLOW_METHOD);
    const app = startFor(t, 'dotnet', ['run', '--project', server, '--urls', 'http://127.0.0.1:0'], { cwd, env: QUICK_BUILD, detached: true });
    t.after(() => process.kill(-app.pid, 'SIGKILL'));
    const [, url] = await app.waitFor(/Now listening on: (\S+)/);

    const job = startRecording(t, `${url}/counter`, { program: join(prefix, 'bin/tracepipe') });
    await job.waitFor(/checksum/);
    job.kill('SIGINT');
    assert.equal(await job.exited, 0, job.stderr);
    const top = topOf(job.file);
    const slowest = top.rows.find((row) => /^Shop/.test(row.module));
    assert.match(slowest.function, /^Shop(\.Client)?\.Pages\.Counter\.SlowChecksum$/);
    assert.deepEqual(top.keys, ['debug_build']);
  });
}
