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

  async 'a site in an inlined function leads to that function, and is found by its name'(user) {
    await user.open('inlined-heap');
    assert.equal(await user.text('#details h2'), 'reserve');
    await user.search('reserve');
    assert.deepEqual(await user.rows('#list', 'Site', 'Allocated'), [['reserve', '64 B']]);
    await user.open('--no-inline', 'inlined-heap');
    assert.equal(await user.text('#details h2'), 'fill');
  },

  async 'pools are listed beside the heap, and an unknown heap is said to be so'(user) {
    await user.open('pools');
    const [, text] = cygreport('pools').split('From Arena::take'), [, bytes] = text.match(/allocations of (.*?);/);
    assert.ok((await user.text('#scope')).includes(`${bytes} from Arena::take`));
    const rows = await user.rows('#list', 'From', 'Lost', 'Allocated', 'Allocations', 'At peak', 'Live');
    assertSameRows(rows.filter(([kind]) => kind !== 'heap'),
                   tableOf(text, /at peak +live +site/).map(row => ['Arena::take', '\u2013', ...row]));
    await user.open('unknown-heap');
    assert.match(await user.text('#scope'), /^The heap is unknown: no allocator/);
  },

  async 'the growth of a heap is on the timeline, by site'(user) {
    await user.open('growth');
    const grown = tableOf(cygreport('--format', 'heap', 'growth'), /last +change +site/).map(row => row.name.replace(/ +/g, ' '));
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
  },

  async 'the waits have the shares of the text, whatever the graph shows'(user) {
    const shown = () => user.rows('#list', 'Share', 'Wall', 'System call', 'Waiting function');
    const waits = (...words) => tableOf(cygreport('--format', 'threads', ...words), /system call/).map(row => [...row, row.name]);
    for (const recording of ['wall', 'timed-wall']) {
      await user.open(recording);
      await user.click('#lists button', 'Waits');
      for (const only of ['Computing', 'Waiting', 'All']) {
        await user.click('#only button', only);
        assertSameRows(await shown(), waits(recording));
      }
      await user.dragOverWork();
      assertSameRows(await shown(), waits(...await user.selection(), recording));
    }
    await user.paste('#list=waits&search=futex');
    assertSameRows(await shown(), waits('timed-wall').filter(([, , systemCall]) => systemCall === 'futex'));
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
