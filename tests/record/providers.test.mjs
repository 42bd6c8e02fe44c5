import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import test from 'node:test';
import { jsonLines, judgeCount } from '../support/judge.mjs';
import { letWork, runOk, stock, tracepipe, tracepipeJson, tryTracepipe } from '../support/tool.mjs';
import { collect, count, events, info, newTrace, startCollect, startWorkload, workload } from './support.mjs';

test('arguments reach the EventSource whole', () => {
  const providers = 'Other:0x1:2,Test-Workload:*:Verbose:quoted="a=b;c,d";bare=x=y;list=1,2;"odd;key"=é:\\new;tail=p;q';
  const trace = newTrace();
  const { stderr } = tracepipe(['collect', '-o', trace, '--providers', providers, '--', ...workload('tick', 300)]);
  assert.deepEqual(stderr.match(/\S+(?= wrote no events)/g), ['Other']);
  const received = Object.fromEntries(events(trace, '--event', 'Argument').map(({ fields }) => [fields.key, fields.value]));
  assert.deepEqual(received, { quoted: 'a=b;c,d', bare: 'x=y', list: '1,2', 'odd;key': 'é:\\new', tail: 'p;q' });
});

test('line breaks within FilterAndPayloadSpecs reach the EventSource, and one before a provider separates', () => {
  const specs = 'First/Start@Activity1Start:-Request.Path;Name=Request.Host\r\n  Second\n[AS]*';
  const trace = newTrace();
  const providers = `Test-Workload:*:5:FilterAndPayloadSpecs=${specs}\nOther:0x1:4\n`;
  const { stderr } = tracepipe(['collect', '-o', trace, '--providers', providers, '--', ...workload('tick', 300)]);
  assert.deepEqual(events(trace, '--event', 'Argument').map(({ fields }) => fields), [{ key: 'FilterAndPayloadSpecs', value: specs }]);
  assert.deepEqual(stderr.match(/\S+(?= wrote no events)/g), ['Other']);
});

test('a silent provider without keywords is told of :*, and one that only switches something on is not mentioned', () => {
  const providers = 'My-Source,System.Threading.Tasks.TplEventSource:0x80:4';
  const { stderr } = tracepipe(['collect', '-o', newTrace(), '--providers', providers, '--', ...workload('spin', 0)]);
  assert.match(stderr, /My-Source wrote no events.*--providers 'My-Source:\*:Verbose'/);
  assert.doesNotMatch(stderr, /TplEventSource/);
});

test('the same flags give the events that dotnet-trace gives, none of them twice', () => {
  const flags = ['--providers', 'Test-Workload', '--clrevents', 'exception+loader+jit', '--clreventlevel', 'verbose'];
  const theirs = newTrace();
  runOk(stock('dotnet-trace'), ['collect', '-o', theirs, ...flags, '--', ...workload('trouble')]);
  const ours = collect(...flags, '--', ...workload('trouble'));
  for (const name of ['Exception/Start', 'Loader/ModuleLoad', 'Loader/ModuleDCStop', 'Runtime/Start', 'ProcessInfo']) {
    assert.equal(count(ours, name), count(theirs, name), name);
  }
  const starts = events(ours, '--event', 'Method/LoadVerbose').map(({ fields }) => fields.MethodStartAddress);
  assert.ok(starts.length > 0 && new Set(starts).size === starts.length);
  assert.equal(count(ours, 'Thread/Sample') + count(ours, 'GC/Start'), 0);
});

test('--counters adds to the default recording', () => {
  const trace = collect('--counters', 'System.Runtime', '--', ...workload('spin', 2500));
  assert.match(tracepipe(['report', trace, 'counters']).stdout, /working.set/i);
  assert.ok(count(trace, 'Thread/Sample') > 0);
});

test('--rundown false records only what was asked for', () => {
  const trace = collect('--providers', 'Test-Workload', '--rundown', 'false', '--', ...workload('tick', 100));
  const types = info(trace).event_types.filter((type) => type.name !== 'RuntimeKeywords'); // our record of the request
  assert.deepEqual([...new Set(types.map((type) => type.provider))].sort(), ['Microsoft-DotNETCore-EventPipe', 'Test-Workload']);
});

test("gc-collect is about as small as dotnet-trace's, unless names are asked for", () => {
  const theirs = newTrace();
  runOk(stock('dotnet-trace'), ['collect', '-o', theirs, '--profile', 'gc-collect', '--', ...workload('trouble')]);
  const ours = collect('--profile', 'gc-collect', '--', ...workload('trouble'));
  assert.ok(statSync(ours).size < 2 * statSync(theirs).size, `${statSync(ours).size} bytes for ${statSync(theirs).size}`);
  const kinds = (trace) => info(trace).event_types.map((type) => type.name).filter((name) => /^(GC|Runtime)\//.test(name)).sort();
  assert.deepEqual(kinds(ours), kinds(theirs));
  assert.ok(count(collect('--profile', 'gc-collect', '--rundown', 'true', '--', ...workload('trouble')), 'Method/LoadVerbose') > 0);
});

test('--clreventlevel alone is accepted, as by dotnet-trace', () => {
  assert.ok(count(collect('--clreventlevel', 'verbose', '--', ...workload('trouble')), 'GC/Start') > 0);
});

test('each profile records its events', () => {
  const expected = {
    default: 'Contention/Start',
    'dotnet-common': 'Exception/Start',
    'dotnet-sampled-thread-time': 'Thread/Sample',
    'cpu-sampling': 'Thread/Sample',
    'thread-time': 'ThreadCpuTime',
    'gc-verbose': 'GC/AllocationTick',
    'gc-collect': 'GC/Start',
    database: 'Method/LoadVerbose',
    pgo: 'Method/MethodDetails',
  };
  assert.deepEqual(tracepipeJson(['list-profiles']).rows.map((row) => row.name), Object.keys(expected));
  for (const [profile, name] of Object.entries(expected)) {
    assert.ok(count(collect('--profile', profile.toUpperCase(), '--', ...workload('trouble')), name) > 0, `${profile}: ${name}`);
  }
});

test('what a small buffer drops is counted, as TraceEvent counts it', async (t) => {
  const app = await startWorkload(t, ['flood']);
  const job = await startCollect(t, ['-p', app.pid, '--providers', 'Test-Workload', '--buffersize', '1']);
  // While nobody reads, the buffer must overflow, however slowly the events come.
  job.kill('SIGSTOP');
  await letWork(app.pid, 0.3, { anyThread: true });
  job.kill('SIGCONT');
  job.kill('SIGINT');
  assert.equal(await job.exited, 0);
  assert.match(job.stderr, /dropped [\d,]+ events/);
  assert.equal(judgeCount(job.trace).lost, info(job.trace).lost);
});

test('events takes -n as a count beside another target, and turns on a --provider', () => {
  const { stdout } = tracepipe(['events', '--provider', 'Test-Workload', '-n', '3', '--json', '--', ...workload('tick', 60_000)]);
  assert.deepEqual(jsonLines(stdout).map((event) => event.fields.count), [1, 2, 3]);
});

test('mistakes in the arguments are named, with exit code 3', () => {
  const mistakes = [
    [[], /give a target/],
    [['-p', '1', '-n', 'app'], /only one target/],
    [['-p', '1', '--show-child-io'], /goes with -- COMMAND/],
    [['--dport', 'port,conect'], /PATH,connect/],
    [['--providers', 'A:0xZ'], /'0xZ': keywords are/],
    [['--providers', 'A:1:loud'], /'loud': a level is/],
    [['--providers', 'A;B'], /commas go between providers/],
    [['--providers', 'A:1:4:key="open'], /quote is not closed/],
    [['--providers', 'A:::x=1,a:::x=2'], /given twice/],
    [['--profile', 'gc-verbos'], /Did you mean 'gc-verbose'/],
    [['--clrevents', 'gc+exceptions'], /Did you mean 'exception'/],
    [['--stopping-event-event-name', 'Tick'], /needs --stopping-event-provider-name/],
    [['--sampler', 'os', '--profile', 'dotnet-sampled-thread-time'], /one sampler/],
  ];
  for (const [args, message] of mistakes) {
    const result = tryTracepipe(['collect', ...args]);
    assert.equal(result.status, 3, args.join(' '));
    assert.match(result.stderr, message);
  }
});
