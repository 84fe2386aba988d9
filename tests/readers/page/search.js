import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {cygreport, flat, json, tableOf} from './reports.js';

const found = async (user, text) => (await user.search(text), (await user.rows('#list', 'Function')).flat().sort());

export default {
  async 'search takes a part of a name, a glob or a module'(user) {
    await user.open('lua');
    const names = (...words) => flat(...words, 'lua').map(([name]) => name).sort();
    assert.deepEqual(await found(user, 'H_GET'), names().filter(name => /h_get/i.test(name)));
    for (const glob of ['luaH_*', '*_execute', 'lua[DV]_?all*'])
      assert.deepEqual(await found(user, glob), names('--focus', glob));
    await found(user, 'libc.so.6');
    assert.equal((await user.rows('#list', 'Module')).length,
                 json('lua').functions.filter(fn => fn.module?.endsWith('libc.so.6')).length);
    for (const text of ['no such name', '[z-a]', '(((']) assert.deepEqual(await found(user, text), []);
    assert.equal(await user.text('#matched'), 'No match');
  },

  async 'search takes a symbol, and a name as a narrow report shortens it'(user) {
    await user.open('names');
    const whole = tableOf(cygreport('--format', 'flat', '--sort', 'name', 'names'), /calls +function/).map(row => row.name);
    let shortened = 0;
    for (const COLUMNS of ['50', '80']) {
      const text = execFileSync('cygreport', ['--format', 'flat', '--sort', 'name', 'names'], {env: {...process.env, COLUMNS}});
      for (const [i, {name}] of tableOf(String(text), /calls +function/).entries()) {
        shortened += name !== whole[i];
        assert.ok((await found(user, name)).includes(whole[i]), `${name} does not find ${whole[i]}`);
      }
    }
    assert.ok(shortened > 3);
    const {symbol, name} = json('names').functions.find(fn => fn.symbol.startsWith('_Z'));
    assert.deepEqual(await found(user, symbol), [name]);
  },

  async 'search moves to its matches, and steps through them'(user) {
    await user.open('--weight', 'calls', 'orders');
    const plain = await user.pixels();
    await user.press('/');
    await user.tab.keyboard.type('reserve');
    assert.notEqual(await user.pixels(), plain);
    const share = (20700 / json('orders').calls).toFixed(1);
    const step = async key => (await user.press(...key), [await user.text('#matched'), (await user.status())[1].split(' (')[0]]);
    assert.deepEqual(await step([]), [`1 of 2, total ${share}%`, 'total 200 calls']);
    assert.deepEqual(await step(['Enter']), [`2 of 2, total ${share}%`, 'total 7 calls']);
    assert.ok(await user.tab.$eval('#reset', button => !button.disabled), 'so thin a box needs a zoom');
    assert.deepEqual(await step(['Shift+Enter']), [`1 of 2, total ${share}%`, 'total 200 calls']);
    assert.equal(await user.text('#details h2'), 'reserve');
  },
};
