import assert from 'node:assert/strict';
import {assertGraph, assertNeighbours} from './figures.js';
import {assertSameRows, flat, json} from './reports.js';

async function assertTable(user, ...words) {
  const rows = flat(...words).filter(row => row[3] !== '0').map(row => row.slice(0, 4));
  assertSameRows(await user.rows('#list', 'Function', 'Self %', 'Self', 'Total'), rows);
}

export default {
  async 'a range has the figures of --from and --to'(user) {
    await user.open('--weight', 'calls', 'lua');
    await user.dragOverWork();
    const range = await user.selection();
    assert.ok((await user.pressed()).includes('Time'));
    assert.ok(!(await user.texts('#list th')).includes('Calls'), 'calls are not known for a range');
    await assertTable(user, ...range, 'lua');
    await assertNeighbours(user, ['luaV_execute'], ['Total'], ...range, 'lua');
    await assertGraph(user, 4, ...range, 'lua');
    await user.tab.click('#whole-run');
    assert.equal((await user.rows('#list', 'Calls')).length, flat('lua').length);
  },

  async 'a thread has the figures of --thread, inlined functions included'(user) {
    await user.open('orders');
    const {threads} = json('orders');
    assert.deepEqual(await user.texts('.label small'), ['', ...threads.map(thread => String(thread.tid))]);
    await user.click('.label small', String(threads[1].tid));
    await assertTable(user, '--thread', String(threads[1].tid), 'orders');
    await user.open('inlined');
    await user.dragOverWork();
    await assertTable(user, ...await user.selection(), 'inlined');
    assert.ok((await user.texts('#list [data-remark="(inlined)"]')).length);
  },

  async 'a range keeps to --inside, and to --focus'(user) {
    for (const option of ['--inside', '--focus']) {
      await user.open(option, 'price', 'orders');
      await user.dragOverWork();
      await assertTable(user, option, 'price', ...await user.selection(), 'orders');
    }
  },

  async 'the timeline shows running and waiting, and a range cuts a wait as --from does'(user) {
    await user.open('wall');
    const seen = await user.moments('.track:nth-child(3) .lane');
    for (const what of [/(running|waiting for a core): rehash/, /blocked in clock_nanosleep: back_off/, /blocked in futex: take_lock/])
      assert.match(seen, what);
    await user.dragOverWork();
    await assertTable(user, ...await user.selection(), 'wall');
  },

  async 'a range whose samples were not kept is not said to have had none'(user) {
    await user.open('slow');
    const {cells, stepNs} = JSON.parse(await user.text('#profile')).timeline;
    const sampled = new Set(cells.filter((_, at) => at % 7 === 5 && cells[at - 1] && cells[at - 4]));
    let step = 0;
    while (sampled.has(step)) step++;
    await user.paste(`#call=-1&from=${step * stepNs}&to=${(step + 1) * stepNs}`);
    assert.match((await user.status())[1], /^Only the samples of slow calls were kept/);
  },

  async 'each process has a row'(user) {
    await user.open('family');
    const pids = new Set(json('family').threads.map(thread => String(thread.pid)));
    assert.ok(pids.size > 2);
    const ids = await user.texts('.label:not(.indented) small');
    assert.deepEqual(ids.slice(1), [...pids]);
    await user.click('.track:has(+ .track .indented) span', 'orders');
    assert.equal((await user.selection())[0], '--pid');
    await assertTable(user, ...await user.selection(), 'family');
  },
};
