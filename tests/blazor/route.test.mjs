// One page behind `route`, visited by the stock tools and by ours in turn.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { listen } from '../support/page.mjs';
import { runOk, scratch, stock, tracepipe, tracepipeJson } from '../support/tool.mjs';
import { app, assertProfile, NAMED_BY_RUNDOWN_ALONE, openTab, placeOrders } from './shop.mjs';

test('route', async (t) => {
  const cwd = scratch();
  const route = await listen(t, ['route', '--serve', app]);
  const target = ['-p', String(route.pid)];
  const { page } = await openTab(t, route.url);
  await placeOrders(page, 1);

  await t.test('dotnet-trace records it', () => {
    runOk(stock('dotnet-trace'), ['collect', ...target, '--duration', '00:00:03', '-o', 'cpu.nettrace'], { cwd });
    assertProfile(join(cwd, 'cpu.nettrace'), NAMED_BY_RUNDOWN_ALONE);
  });

  await t.test('dotnet-counters reads its meter, after a reload too', async () => {
    await page.reload();
    await placeOrders(page, 1);
    const options = ['--counters', 'Shop', '--duration', '00:00:06', '-o', 'shop.csv'];
    runOk(stock('dotnet-counters'), ['collect', ...target, ...options], { cwd });
    assert.match(readFileSync(join(cwd, 'shop.csv'), 'utf8'), /shop\.orders.*,Rate,[1-9]/);
  });

  await t.test('dotnet-gcdump sees its heap', () => {
    runOk(stock('dotnet-gcdump'), ['collect', ...target, '-o', 'shop.gcdump'], { cwd });
    assert.match(runOk(stock('dotnet-gcdump'), ['report', 'shop.gcdump'], { cwd }).stdout, /Shop\.Receipt/);
  });

  await t.test('heap diff finds its leak', async () => {
    tracepipe(['heap', 'collect', ...target, '-o', 'before.gcdump'], { cwd });
    await placeOrders(page, 100);
    tracepipe(['heap', 'collect', ...target, '-o', 'after.gcdump'], { cwd });
    const { rows, holders } = tracepipeJson(['heap', 'diff', 'before.gcdump', 'after.gcdump'], { cwd });
    assert.ok(rows.slice(0, 3).some((row) => row.type === 'Shop.Receipt'), JSON.stringify(rows.slice(0, 3)));
    assert.match(holders[0].path[0], /Shop\.Checkout\.History/);
  });
});
