// Requests of a real service, judged by what its clients counted and its own clocks measured.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:http2';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { judgeCount } from '../support/judge.mjs';
import { listEvents } from '../support/events.mjs';
import { assertNear, binary, runOk, scratch, startFor, stock, sum, tracepipe, tracepipeJson, tryTracepipe, until } from '../support/tool.mjs';
import { HOSTS, lineOf, markedLine, noteKeys, record, report, startPostgres, startWorkload } from './support.mjs';

const WAIT_MS = 300;
const ROUNDS = 10;
const TRACE_ID = '4bf92f3577b34da6a3ce929d0e0e4736';
const marked = (comment) => markedLine('tests/requests/workload', comment);
const times = (count, send) => Promise.all(Array.from({ length: count }, (_, i) => send(i)));

let postgres, downstream;
before(async () => ([postgres, downstream] = await Promise.all([startPostgres(), startWorkload(HOSTS[10])])));
after(() => Promise.all([postgres.stop(), downstream.kill()]));

async function sendHttp2(session, headers, body) {
  const stream = session.request(headers).end(body).resume();
  await once(stream, 'close');
}

const sayByGrpc = (session, text) =>
  sendHttp2(session, { ':method': 'POST', ':path': '/test.Echo/Say', 'content-type': 'application/grpc' },
    Buffer.concat([Buffer.of(0, 0, 0, 0, text.length), Buffer.from(text)]));

/** Returns the nanoseconds that each route says it took, by its first segment. */
async function sendTraffic(service, waitMs, rounds) {
  const truth = {};
  const measure = async (path) => {
    const ns = Number(await service.get(path));
    const name = path.split('/')[1];
    truth[name] = (truth[name] ?? 0) + ns;
  };
  for (let round = 0; round < rounds; round++) await Promise.all([measure('/heavy'), measure('/light')]);
  for (const name of ['delay', 'block', 'sleep', 'lock', 'call', 'calls', 'query', 'queries']) await measure(`/${name}/${waitMs}`);
  await measure('/collect');
  for (let i = 0; i < 5; i++) await measure('/nested');

  for (const path of ['/files/ada/a%20b.txt', '/files/files/1.1', '/tree/a/b/c', '/api/books/7', '/api/books/0/2', '/throw', '/nope/1', '/nope/2'])
    await service.get(path);
  await service.get('/empty?password=secret-in-request', { traceparent: `00-${TRACE_ID}-00f067aa0ba902b7-01` });
  const session = connect(service.http2Url);
  await times(300, () => sendHttp2(session, { ':path': '/empty' }));
  await times(10, (i) => sayByGrpc(session, i < 7 ? 'hello' : ''));
  session.close();
  return truth;
}

for (const [version, host] of Object.entries(HOSTS)) {
  describe(`.NET ${version}`, () => {
    let trace, truth, routes;
    const slowest = (name) => report(trace, 'request', 'slowest', '--route', `GET /${name}/{ms}`);
    const assertWithin5Percent = (actual, name) => assertNear(actual, truth[name], 0.05 * truth[name], name);

    before(async () => {
      const service = await startWorkload(host, { downstream: downstream.url, postgres: postgres.connection });
      // Compiling would take more than the waits' tolerance, also that of the code that writes events.
      await record(service.pid, ['--requests', '--rundown', 'false'], () => sendTraffic(service, 4, 2));
      trace = await record(service.pid, ['--requests', '--awaits', 'always', '--rate', '2999'], async () => {
        truth = await sendTraffic(service, WAIT_MS, ROUNDS);
        // A response reaches its client just before the request's stop is written.
        await service.get('/last');
      });
      service.kill();
      routes = report(trace, 'requests').rows;
    });

    test("routes, counts and errors equal the client's", () => {
      const single = ['block', 'sleep', 'lock', 'call', 'calls', 'query', 'queries'].map((name) => [`GET /${name}/{ms}`, [1, 0]]);
      const counts = Object.fromEntries(routes.filter((row) => row.route !== 'GET /last').map((row) => [row.route, [row.count, row.errors]]));
      assert.deepEqual(counts, {
        ...Object.fromEntries(single),
        'GET /delay/{ms}': [1, 0],
        'GET /heavy': [ROUNDS, 0],
        'GET /light': [ROUNDS, 0],
        'GET /collect': [1, 0],
        'GET /nested': [5, 0],
        'GET /files/{owner}/{name}.{kind}': [2, 0],
        'GET /tree/{rest}': [1, 0],
        'GET /api/books/{id:int}/{page?}': [2, 1],
        'GET /throw': [1, 1],
        'GET (not found)': [2, 0],
        'GET /empty': [301, 0],
        'POST /test.Echo/Say': [10, 3],
      });
    });

    test("each request's time adds up to its duration, and none is unknown", () => {
      const { rows } = report(trace, 'requests', '--slowest');
      assert.ok(rows.length >= sum(routes.map(({ count }) => count)));
      for (const { time, duration_ns } of rows) assert.equal(sum(Object.values(time)), duration_ns);
      assert.equal(sum(rows.map(({ time }) => time.unknown_ns)), 0);
    });

    test('two routes that share their code split the CPU as they measured, by time and by samples', () => {
      const share = (part, rest) => part / (part + rest);
      const expected = share(truth.heavy, truth.light);
      // One request may also pay for compiling, which the service does not measure.
      const usualCpuNs = (name) => report(trace, 'requests', '--slowest', '--route', name).rows.map(({ time }) => time.cpu_ns).sort((a, b) => a - b)[ROUNDS / 2];
      assertNear(share(usualCpuNs('/heavy'), usualCpuNs('/light')), expected, 0.03);
      const samples = (name) => report(trace, 'top', '--route', name, '--include', 'Work.Burn').samples;
      const [heavy, light] = [samples('/heavy'), samples('/light')];
      assertNear(share(heavy, light), expected, 0.03);
      const all = report(trace, 'top', '--include', 'Work.Burn', '--exclude', 'Waits.Hold', '--exclude', 'Work.InnerAsync').samples;
      assert.equal(heavy + light, all);
    });

    for (const [name, kind] of [['delay', 'await'], ['block', 'blocked'], ['lock', 'lock'], ['call', 'http'], ['query', 'database'], ['collect', 'gc']]) {
      test(`a known wait of the kind ${kind} has its length and its line`, () => {
        const request = report(trace, 'request', 'slowest', '--route', name === 'collect' ? '/collect' : `/${name}/`);
        // On a busy machine a thread that wakes waits for a CPU, which the service's clock includes.
        const waited = request.time[`${kind}_ns`];
        assert.ok(waited <= 1.05 * truth[name] && waited + request.time.runnable_ns >= 0.95 * truth[name], `${waited} of ${truth[name]}`);
        const longest = request.rows.filter((step) => step.kind === kind).sort((a, b) => b.duration_ns - a.duration_ns)[0];
        assert.equal(lineOf(longest), marked(`waits: ${kind}`));
        if (kind !== 'gc') assert.equal(lineOf(report(trace, 'waits', '--request', request.id).rows[0]), lineOf(longest));
      });
    }

    test('Thread.Sleep counts as blocked', () => {
      const { time } = slowest('sleep');
      assertWithin5Percent(time.blocked_ns + time.runnable_ns, 'sleep');
    });

    test('a lock names the line that its holder was at', () => {
      const { holder } = slowest('lock').rows.find((step) => step.kind === 'lock');
      assert.equal(holder.kind, 'cpu');
      // One sample names it, and Burn spends a little of its time reading the clock.
      assert.match(holder.function, /^Work\.(Burn|ThreadCpuNs)$/);
      assert.equal(report(trace, 'threads').rows.find(({ thread }) => Number(thread) === holder.thread).name, 'holder');
    });

    test('calls in parallel are each a step, and their time counts once', () => {
      const { time, rows } = slowest('calls');
      assertWithin5Percent(time.http_ns + time.runnable_ns, 'calls');
      const calls = rows.filter((step) => step.kind === 'http');
      assert.deepEqual(calls.map(({ what }) => what), Array(3).fill(`GET ${new URL(downstream.url).host}/delay/{id}`));
      assert.ok(sum(calls.map(({ duration_ns }) => duration_ns)) >= 2.45 * WAIT_MS * 1e6);
    });

    test('of two queries at once, each gets its own time', () => {
      const [slow, quick] = report(trace, 'outgoing', '--route', '/queries/').rows;
      assertWithin5Percent(slow.total_ns, 'queries');
      assert.deepEqual([slow.what, quick.what], ['SELECT ?, $1 FROM pg_sleep($2)', 'SELECT now()']);
    });

    test('a continuation leads through the methods that await it to the handler', () => {
      const folded = tracepipe(['convert', trace, '--format', 'folded', '--route', '/nested', '-o', '-']).stdout;
      const stacks = folded.split('\n').filter((line) => line.includes('Work.Burn'));
      assert.ok(stacks.length > 0);
      for (const stack of stacks) {
        const own = stack.split(/[; ]/).filter((frame) => /^Work\.|^\[await\]/.test(frame));
        assert.deepEqual(own.slice(own.lastIndexOf('Work.OuterAsync'), own.indexOf('Work.Burn') + 1), ['Work.OuterAsync', '[await]', 'Work.MiddleAsync', '[await]', 'Work.InnerAsync', 'Work.Burn']);
        assert.match(stack, /Kestrel.*Work\.OuterAsync/);
      }
      const lines = report(trace, 'lines', '--route', '/nested').rows;
      assert.ok(lines.some((row) => lineOf(row) === marked('awaits inner') && row.total > 0.5));
    });

    test('a trace id finds its request, whole, shortened or as a traceparent', () => {
      for (const id of [TRACE_ID, TRACE_ID.slice(0, 8).toUpperCase(), `00-${TRACE_ID}-00f067aa0ba902b7-01`]) {
        const { trace_id, route: name, status } = report(trace, 'request', id);
        assert.deepEqual([trace_id, name, status], [TRACE_ID, 'GET /empty', 200]);
      }
    });

    test('the filters select the same samples in views and exports', () => {
      const filter = ['--slower-than', `${0.9 * WAIT_MS}ms`, '--route', '/lock/', '--route', '/empty'];
      const { samples } = report(trace, 'top', ...filter);
      const listed = listEvents(trace, '--provider', 'Microsoft-DotNETCore-SampleProfiler', '--stacks', ...filter).filter(({ stack }) => stack?.length);
      assert.equal(listed.length, samples);
      const slice = join(scratch(), 'slice.nettrace');
      tracepipe(['slice', trace, '-o', slice, '--route', '/heavy']);
      assert.equal(report(slice, 'top').samples, report(trace, 'top', '--route', '/heavy').samples);
      assert.equal(report(trace, 'exceptions', '--route', '/throw').rows[0].type, 'System.InvalidOperationException');
      assert.deepEqual(report(trace, 'exceptions', '--route', '/heavy').rows, []);
      assert.deepEqual(noteKeys(report(trace, 'jit', '--route', '/heavy')), ['request_filter_unused']);
    });

    test('pprof has the route and the trace id as labels, and Chromium the requests as spans', () => {
      const out = join(scratch(), 'out');
      const { id, duration_ns } = report(trace, 'request', 'slowest', '--route', '/heavy');
      tracepipe(['convert', trace, '--format', 'pprof', '-o', out]);
      const tags = runOk('go', ['tool', 'pprof', '-tags', `-tagfocus=trace_id=${id}`, out]).stdout;
      assert.match(tags, /route: .*\n.*\( *100%\): GET \/heavy\n/);

      tracepipe(['convert', trace, '--format', 'chromium', '--route', '/heavy', '-o', out]);
      const spans = JSON.parse(readFileSync(out, 'utf8')).traceEvents.filter(({ cat }) => cat === 'request');
      assert.deepEqual([spans.length, new Set(spans.map(({ name }) => name))], [2 * ROUNDS, new Set(['GET /heavy'])]);
      const begin = spans.find(({ ph, args }) => ph === 'b' && args.id === id);
      const end = spans.find(({ ph, id: pair }) => ph === 'e' && pair === begin.id);
      assertNear(end.ts - begin.ts, duration_ns / 1000, 1);
    });

    test('no secret reaches the file', () => {
      const bytes = readFileSync(trace);
      assert.ok(bytes.includes(Buffer.from('pg_sleep', 'utf16le')));
      for (const encoding of ['utf16le', 'utf8'])
        for (const secret of ['secret-', '31337,']) assert.ok(!bytes.includes(Buffer.from(secret, encoding)), `${secret} in ${encoding}`);
    });

    test('TraceEvent and dotnet-trace read the file', () => {
      const { complete, events, lost } = judgeCount(trace);
      assert.deepEqual({ complete, events, lost }, { complete: true, events: tracepipeJson(['info', trace]).events, lost: 0 });
      assert.match(runOk(stock('dotnet-trace'), ['report', trace, 'topN', '-n', '20']).stdout, /Burn/);
    });
  });
}

for (const telemetry of ['on', 'none']) {
  test(`with telemetry ${telemetry}, recording changes neither sampling nor the headers that go out`, async (t) => {
    const service = await startWorkload(HOSTS[10], { downstream: downstream.url, telemetry });
    t.after(() => service.kill());
    const observe = async () => [await service.get('/recorded'), (await service.get('/forward')).replace(/\w{16,}/g, 'ID')];
    const plain = await observe();
    assert.deepEqual(plain, telemetry === 'on' ? ['False False', '00-ID-ID-00'] : ['no activity', '']);
    const trace = await record(service.pid, ['--requests'], async () => assert.deepEqual(await observe(), plain));
    assert.equal(report(trace, 'request', 'slowest', '--route', '/recorded').status, 200);
  });
}

test('requests in flight at either end are counted, and a costly session rests', async (t) => {
  const service = await startWorkload(HOSTS[10], { downstream: downstream.url });
  t.after(() => service.kill());
  const begun = async (name) => {
    const answer = service.get(`/hold/${name}`).catch(() => 'never');
    while ((await service.get(`/is-held/${name}`)) !== 'true');
    return { answer };
  };
  const early = await begun('early');
  const trace = await record(service.pid, ['--requests'], async () => {
    await service.get('/release/early');
    await early.answer;
    await begun('late');
    await service.get('/chatter/20000');
    await service.get('/last');
  });
  const answer = report(trace, 'request', 'slowest');
  assert.deepEqual([answer.path, answer.unfinished, answer.earlier_requests], ['/hold/late', true, 1]);
  assert.equal(lineOf(answer.rows.find((step) => step.kind === 'await' && step.line)), marked('waits: release'));
  for (const key of ['requests_begun_before', 'requests_unfinished', 'awaits_sampled']) assert.ok(noteKeys(answer).includes(key), key);
  assert.equal(report(trace, 'requests', '--route', '/chatter').rows[0].count, 1);
});

for (const [version, verb, ...options] of [[8, 'collect', '--output'], [10, 'watch', '--chunk', '200ms', '--dir']]) {
  test(`${verb} finds the line of a Thread.Sleep, which has no event`, async (t) => {
    const service = await startWorkload(HOSTS[version]);
    t.after(() => service.kill());
    const path = join(scratch(), 'sleep');
    const tool = startFor(t, binary, [verb, '--requests', '-p', `${service.pid}`, ...options, path]);
    await tool.waitFor(/Recording|Watching/);
    const trace = verb === 'watch' ? join(path, 'chunks') : path;
    const soFar = (...args) => tryTracepipe(['report', trace, ...args]).stdout;
    await until(async () => (await service.get('/empty'), soFar('requests').includes('GET /empty')), 'the first request');
    service.get('/sleep/600000').catch(() => {});
    await until(() => soFar('request', 'slowest', '--route', '/sleep').includes(marked('waits: sleep')), 'the line');
    tool.kill('SIGINT');
    assert.equal(await tool.exited, 0, tool.stderr);
    const longest = report(trace, 'request', 'slowest', '--route', '/sleep').rows.findLast((step) => step.kind === 'blocked');
    assert.equal(lineOf(longest), marked('waits: sleep'));
  });
}

test('--sql full keeps the values, and a runtime that samples itself leaves time on threads unknown', async (t) => {
  const service = await startWorkload(HOSTS[10], { postgres: postgres.connection });
  t.after(() => service.kill());
  const trace = await record(service.pid, ['--requests', '--sql', 'full', '--sampler', 'runtime'], async () => {
    for (const path of ['/query/1', '/heavy', '/last']) await service.get(path);
  });
  assert.ok(report(trace, 'request', 'slowest', '--route', '/query').rows.some(({ what }) => what.includes("'secret-literal'")));
  const heavy = report(trace, 'request', 'slowest', '--route', '/heavy');
  assert.ok(heavy.time.cpu_ns === 0 && heavy.time.unknown_ns > 15e6);
  assert.ok(noteKeys(heavy).includes('no_context_switches'));
  assert.ok(report(trace, 'top', '--route', '/heavy').rows.some((row) => row.function === 'Work.Burn'));
});
