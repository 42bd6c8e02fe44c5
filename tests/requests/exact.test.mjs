// Made-up traces, for exact answers and for faults that a real runtime does not make on demand.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { f64, START_TICKS, u16, u32, u64 } from '../formats/encode.mjs';
import { scratch, sum, tracepipe, tryTracepipe } from '../support/tool.mjs';
import { activity, BLOCKED, PREEMPTED, RUNNING, Story, StoryWriter } from './events.mjs';
import { noteKeys, report } from './support.mjs';

function save(events, path = join(scratch(), 'story.nettrace')) {
  writeFileSync(path, new StoryWriter().write(events).trace.end());
  return path;
}

const microseconds = (time) => Object.fromEntries(Object.entries(time).filter(([, ns]) => ns > 0).map(([key, ns]) => [key.slice(0, -3), ns / 1000]));

function oneOfEverything() {
  const story = new Story().switch(1, 7, RUNNING).start(100, 7, 300);
  story.switch(110, 7, PREEMPTED).switch(130, 7, RUNNING);
  story.add(140, 9, 'suspend', [u32(1), u32(0), u16(0)]).switch(145, 7, BLOCKED).add(170, 9, 'restart', u16(0)).switch(170, 7, RUNNING);
  story.add(180, 7, 'lockStart', [0, u16(0), u64(1), u64(2), u64(8)]).add(220, 7, 'lockStop', [0, u16(0), f64(40_000)]);
  story.switch(230, 7, BLOCKED).switch(280, 7, RUNNING).leave(290, 7);
  story.call(290, 390, 7, activity(300, 1), '/quote/17?key=1').call(300, 350, 7, activity(300, 2), '/tax');
  story.enter(310, 8, activity(300)).leave(320, 8);
  return story.enter(460, 8, activity(300)).stop(500, 8, 300).events;
}

test('a request is split by what it did, and parallel work counts once', () => {
  const request = report(save(oneOfEverything()), 'request', 'slowest');
  assert.deepEqual([request.route, request.start_ns, request.duration_ns], ['GET /orders/{id}', 100_000, 400_000]);
  assert.deepEqual(microseconds(request.time), { cpu: 100, runnable: 20, gc: 30, lock: 40, blocked: 50, http: 90, await: 70 });
  const calls = request.rows.filter(({ what }) => what).map(({ what, duration_ns }) => [what, duration_ns]);
  assert.deepEqual(calls, [['pricing/quote/{id}', 100_000], ['pricing/tax', 50_000]]);
  assert.equal(request.rows.find(({ kind }) => kind === 'lock').holder.thread, 8);
});

test('-n 0 lists even the steps that are too short to be shown otherwise', () => {
  const story = new Story().switch(1, 7, RUNNING).start(100, 7, 300).switch(5000, 7, BLOCKED).switch(5010, 7, RUNNING).stop(9000, 7, 300);
  const text = (...args) => tracepipe(['report', save(story.events), 'request', 'slowest', ...args]).stdout;
  assert.match(text(), /1 shorter; -n 0 lists all/);
  assert.doesNotMatch(text('-n', '0'), /shorter/);
});

test('a request that spans chunks comes out whole, also if their events overlap', () => {
  const events = oneOfEverything();
  const whole = report(save(events), 'request', 'slowest');
  for (const seamUs of [105, 200, 330, 470]) {
    const isEarly = ({ ticks, thread }) => ticks < START_TICKS + 10 * (seamUs - (thread === 7 ? 0 : 60));
    const first = save(events.filter(isEarly), join(scratch(), '1.nettrace'));
    save(events.filter((event) => !isEarly(event)), join(dirname(first), '2.nettrace'));
    const { time, rows } = report(dirname(first), 'request', 'slowest');
    assert.deepEqual({ time, rows }, { time: whole.time, rows: whole.rows });
  }
});

test('random requests on shared threads each get their own time', () => {
  let seed = 20240229;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const story = new Story().switch(1, 1, RUNNING);
  const expected = new Map();
  const open = [];
  let [now, number] = [10, 0];
  while (number < 3000 || open.length > 0) {
    const thread = 1 + random(4);
    const isNew = number < 3000 && (open.length === 0 || random(3) === 0);
    const request = isNew ? { number: (number += 1) * 23, start: now, cpu: 0 } : open.splice(random(open.length), 1)[0];
    if (isNew) story.start(now, thread, request.number);
    else story.enter(now, thread, activity(request.number, random(3)));
    const ran = 1 + random(50);
    request.cpu += ran;
    now += ran;
    if (random(3) === 0) {
      story.stop(now, thread, request.number);
      expected.set(request.start * 1000, [request.cpu * 1000, (now - request.start - request.cpu) * 1000]);
    } else {
      story.leave(now, thread);
      open.push(request);
    }
    now += 1 + random(5);
  }
  const trace = save(story.events);
  const { rows } = report(trace, 'requests', '--slowest');
  assert.deepEqual(new Map(rows.map(({ start_ns, time }) => [start_ns, [time.cpu_ns, time.await_ns]])), expected);

  const durations = [...expected.values()].map(sum).sort((a, b) => a - b);
  const [route] = report(trace, 'requests').rows;
  assert.deepEqual([route.p50_ns, route.p95_ns, route.p99_ns, route.max_ns], [1499, 2849, 2969, 2999].map((rank) => durations[rank]));
  assert.deepEqual(report(trace, 'requests', '--slowest', '-n', '3').rows.map(({ duration_ns }) => duration_ns), durations.slice(-3).reverse());
  assert.equal(report(trace, 'requests', '--slower-than', `${durations[2000] / 1e6}ms`).requests, durations.filter((ns) => ns > durations[2000]).length);
});

test('the segments that differ among five URLs from one stack are parameters', () => {
  const story = new Story().switch(1, 7, RUNNING).start(100, 7, 1);
  const users = ['ada', 'bob', 'cy', 'di', 'ed'].map((name) => [`/users/${name}/cart`, 1]);
  const endpoints = ['/tax', '/stock', '/rates', '/quote', '/tax'].map((path) => [path, 2]);
  [...users, ...endpoints].forEach(([path, stack], i) => story.call(200 + 20 * i, 210 + 20 * i, 7, activity(1, 1 + i), path, stack));
  const writer = new StoryWriter();
  writer.trace.stacks(1, [[0x1000], [0x2000]]);
  const trace = join(scratch(), 'story.nettrace');
  writeFileSync(trace, writer.write(story.stop(500, 7, 1).events).trace.end());

  const calls = Object.fromEntries(report(trace, 'outgoing').rows.map(({ what, count, most_in_request }) => [what.replace('pricing', ''), [count, most_in_request]]));
  assert.deepEqual(calls, { '/users/{id}/cart': [5, 5], '/tax': [2, 2], '/stock': [1, 1], '/rates': [1, 1], '/quote': [1, 1] });
  assert.equal(report(trace, 'request', 'slowest').rows.filter(({ what }) => what === 'pricing/users/{id}/cart').length, 5);
});

test('lost events are counted, and a request whose stop was lost does not pass for slow', () => {
  const story = new Story().switch(1, 7, RUNNING).start(100, 7, 1).start(110, 8, 2);
  story.add(200, 7, 'setActivity', Buffer.alloc(16), undefined, { afterLoss: true }).stop(300, 8, 2).start(5000, 7, 3).stop(5010, 7, 3);
  const answer = report(save(story.events), 'requests', '--slowest');
  assert.deepEqual([answer.rows.map(({ number }) => number), answer.broken_requests, answer.lost], [[2, 3], 1, 1]);
  for (const key of ['requests_broken', 'requests_overlap_loss']) assert.ok(noteKeys(answer).includes(key), key);
});

test('a runtime that does not tell which thread works for whom leaves the time unknown', () => {
  const events = oneOfEverything().filter(({ payload }) => payload.length !== 16);
  const request = report(save(events), 'request', 'slowest');
  assert.deepEqual(microseconds(request.time), { http: 100, unknown: 300 });
  assert.ok(noteKeys(request).includes('no_activity_events'));
});

test('threads that are added at once for blocking are no starvation, and a long run of them is', () => {
  const [STARVATION, BLOCKING] = [6, 8];
  const pool = (reason, timesMs) => {
    const story = new Story();
    timesMs.forEach((ms, i) => story.add(1000 * ms, 5, 'adjustment', [f64(0), u32(3 + i), u32(reason), u16(0)]).add(1000 * ms, 10 + i, 'workerStart', [u32(3 + i), u32(0), u16(0)]));
    const { starved, starved_ns, rows } = report(save(story.events), 'threadpool');
    return [starved, starved_ns / 1e6, Math.max(...rows.map(({ threads }) => threads))];
  };
  assert.deepEqual(pool(BLOCKING, [1000, 1001, 3000, 3001, 3002]), [false, 0, 7]);
  assert.deepEqual(pool(BLOCKING, [1000, 1025, 1075, 1200, 1450]), [true, 450, 7]);
  assert.deepEqual(pool(STARVATION, [1000, 2000]), [true, 1500, 4]);
});

test('spans nest on a thread, cross threads by their activity, and lead a summary without samples', () => {
  const story = new Story().add(10, 1, 'jobStart').add(20, 1, 'jobStart').add(25, 1, 'jobStop').add(50, 1, 'jobStop').add(60, 1, 'jobStop');
  story.add(100, 3, 'jobStart', [], activity(1)).add(110, 3, 'jobStart', [], activity(2)).add(400, 2, 'jobStop', [], activity(1)).add(120, 4, 'jobStop', [], activity(2));
  const trace = save(story.events);
  assert.deepEqual(report(trace, 'spans').rows, [{ name: 'Job', provider: 'Jobs', count: 4, unpaired: 1, total_ns: 355_000, p50_ns: 10_000, p99_ns: 300_000, max_ns: 300_000 }]);
  assert.equal(report(trace).highlights[0].view, 'spans');
});

test('mistakes get a remedy', () => {
  const trace = save(oneOfEverything());
  const plain = save(new Story().add(10, 1, 'jobStart').events);
  const failure = (...args) => {
    const { status, stderr } = tryTracepipe(args);
    return `${status} ${stderr}`;
  };
  assert.match(failure('report', trace, 'request', '99'), /^2 .*no request has the id '99'.*requests --slowest/s);
  assert.match(failure('report', plain, 'request', 'slowest'), /^2 .*collect --requests/s);
  assert.match(failure('report', plain, 'top', '--route', '/x'), /Record it with --requests/);
  assert.match(failure('collect', '--requests', '--profile', 'database', '-p', '1'), /^3 .*connection strings.*only one set/s);
  assert.match(tracepipe(['report', trace, 'requests', '--route', 'nothing']).stdout, /No request matches/);
});
