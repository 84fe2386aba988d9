// Each kind of recording opens on its own question.
import assert from 'node:assert/strict';
import {assertGraph} from './figures.js';
import {assertSameRows, cygreport, json, tableOf} from './reports.js';

export default {
  async 'a heap opens on bytes'(user) {
    await user.open('orders-heap');
    assert.ok((await user.pressed()).includes('Allocated'));
    assertSameRows(await user.rows('#list', 'Lost', 'Allocated', 'Allocations', 'At peak', 'Live', 'Site'),
                   tableOf(cygreport('orders-heap'), /at peak +live +site/).map(row => [...row, row.name.replace(/ +\S+:\d+$/, '')]));
    await user.click('#lists button', 'Functions');
    assert.deepEqual((await user.rows('#list', 'Function', 'Self'))[0], ['reserve', '9.54 MiB']);
    await assertGraph(user, 0, '--weight', 'bytes', 'orders-heap');
    await user.paste('#weight=allocations&list=functions');
    await user.choose('reserve');
    assert.deepEqual(await user.rows('#callers', 'Callers', 'Total'), [['borrow', '200'], ['leak', '7']]);
  },

  async 'the growth of a heap is on the timeline, by site'(user) {
    await user.open('growth');
    const grown = tableOf(cygreport('--format', 'heap', 'growth'), /first +last +change/).map(row => row.name.replace(/ +/g, ' '));
    assert.deepEqual((await user.texts('#sites span')).slice(0, grown.length), grown);
    const [, peak] = cygreport('growth').match(/peak ([^;]+)/);
    assert.equal(await user.text('.track small'), `up to ${peak}`);
    assert.match(await user.moments('#growth'), /MiB live: fill_cache growth.c:\d+ 977 KiB, .*warm_up growth.c:\d+ 97.7 KiB/);
  },

  async 'wall time sets waits apart, and names their system calls'(user) {
    await user.open('wall');
    const ends = async () => (await user.boxes()).map(([path]) => path.split(';').at(-1));
    const all = await ends();
    for (const name of ['rehash', '[blocked in clock_nanosleep]', '[blocked in futex]']) assert.ok(all.includes(name));
    await user.paste('#only=waiting');
    assert.ok(!(await ends()).includes('rehash'));
    await user.paste('#only=computing');
    assert.deepEqual((await ends()).filter(name => /^\[blocked|^rehash/.test(name)), ['rehash']);
    await user.click('#only button', 'All');
    await user.click('#lists button', 'Waits');
    assertSameRows(await user.rows('#list', 'Share', 'Wall', 'System call', 'Waiting function'),
                   tableOf(cygreport('--format', 'threads', 'wall'), /system call/).map(row => [...row, row.name]));
  },

  async 'a diff has the rows of the text, and is coloured by change'(user) {
    await user.open('--diff', 'lua-base', 'lua');
    for (const key of ['self', 'total']) {
      await user.click('#compare button', `Change in ${key}`);
      assert.deepEqual(await user.rows('#list', `Base ${key}`, `Now ${key}`, 'Change', 'Calls now', 'Change in calls', 'Function'),
        tableOf(cygreport('--diff', 'lua-base', '--sort', key, 'lua'), /calls now/).map(row => [...row, row.name]));
    }
    const colours = () => user.tab.$eval('#flame canvas', async canvas => {
      await new Promise(requestAnimationFrame);
      const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height), sums = {red: 0, blue: 0};
      for (let at = 0; at < data.length; at += 4)
        if (Math.abs(data[at] - data[at + 2]) > 30) sums[data[at] > data[at + 2] ? 'red' : 'blue']++;
      return Object.keys(sums).filter(name => sums[name] > 1000);
    });
    await user.click('#weights button', 'Calls');
    assert.deepEqual(await colours(), ['red']);
    await user.open('--diff', 'lua', '--weight', 'calls', 'lua-base');
    assert.deepEqual(await colours(), ['blue']);
  },

  async 'the page works whatever was measured'(user) {
    for (const words of [['no-samples'], ['no-probes'], ['counts'], ['nothing'], ['only-counts'], ['--weight', 'calls', 'format-1'],
                         ['orders', 'counts'], ['--from', '1ms', '--inside', 'price', 'orders']]) {
      await user.open(...words);
      assert.equal((await user.rows('#list', 'Function')).length, json(...words.slice(words[0] === '--weight' ? 2 : 0)).functions.length, words.join(' '));
      await user.tab.$$eval('nav button, .tabs button, .label, th button', all => all.forEach(button => button.click()));
      await user.press('t', 'ArrowRight', 'ArrowDown', 'g', 'ArrowDown', 'Enter', 'n');
      assert.doesNotMatch(await user.tab.evaluate(() => document.body.innerText), /NaN|undefined|null|Infinity/);
    }
  },
};
