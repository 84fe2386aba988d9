// The page of a large recursive program, Lua, has the figures of the text reports.
import assert from 'node:assert/strict';
import {assertSameRows, cygreport, flat, json, neighbours, paths, tableOf} from './reports.js';

const COLUMNS = ['Function', 'Self %', 'Self', 'Total', 'Calls'];

// Compares the boxes that have at least `least` percent.
export async function assertGraph(user, least, ...words) {
  const figures = text => [text.match(/[\d.]+%/)[0], ...text.replace(/ is self of.*|\(.*?\)| (call|sample|allocation)s?\b/g, '')
    .match(/\d[\d,.]*( (\u00b5s|[nm]?s|(.i)?B)\b)?/g)];
  const isCompared = ([path, share]) => parseFloat(share) >= least && !path.includes('[other]');
  assertSameRows((await user.boxes(least)).map(([path, text]) => [path, ...figures(text)]).filter(isCompared),
                 paths(...words).filter(isCompared));
}

export async function assertNeighbours(user, names, columns, ...words) {
  const all = neighbours(...words), known = ([, time]) => columns.length > 1 || time !== '\u2013';
  for (const name of names.filter(name => all.get(name))) {
    await user.choose(name);
    const shown = [...(await user.rows('#callers', 'Callers', ...columns)).map(row => ['caller', ...row]),
                   ...(await user.rows('#callees', 'Callees', ...columns)).map(row => ['callee', ...row])];
    const expected = ['caller', 'callee'].flatMap(side =>
      all.get(name)[`${side}s`].filter(known).map(row => [side, ...row.slice(0, 1 + columns.length)]));
    assertSameRows(shown, expected);
  }
}

export default {
  async 'the table is the flat profile, in its order'(user) {
    for (const recording of ['lua', 'lua-timed']) {
      await user.open(recording);
      assert.deepEqual(await user.rows('#list', ...COLUMNS), flat(recording));
    }
    const durations = tableOf(cygreport('--format', 'flat', '--inline', 'lua-timed'), /^ *self%/);
    assert.deepEqual(await user.rows('#list', 'p50', 'p99', 'Max'), durations.map(row => row.slice(-3)));
  },

  async 'the graph is the tree, by each weight and both ways'(user) {
    await user.open('lua');
    await assertGraph(user, 2, 'lua');
    await user.press('b');
    await assertGraph(user, 3, '--reverse', 'lua');
    await user.paste('#weight=calls');
    await assertGraph(user, 1, '--weight', 'calls', 'lua');
    await user.press('b');
    await assertGraph(user, 2, '--weight', 'calls', '--reverse', 'lua');
    await user.open('lua-timed');
    await assertGraph(user, 3, 'lua-timed');
  },

  async 'callers and callees are the call graph, recursive arcs too'(user) {
    await user.open('lua');
    await assertNeighbours(user, ['luaV_execute', 'luaD_precall', 'match'], ['Total', 'Calls'], 'lua');
    await user.open('mutual');
    await assertNeighbours(user, ['even', 'odd'], ['Total', 'Calls'], 'mutual');
  },

  async 'with more paths than a tree holds, a function keeps its calls and a path is a bound'(user) {
    await user.open('--reverse', 'paths');
    await user.press('g', 'ArrowDown');
    const calls = new Map(json('paths').functions.map(fn => [fn.name, fn.calls.toLocaleString('en-US')]));
    for (let i = 0; i < 10; i++) {
      const [name, figures] = await user.status();
      assert.match(figures, new RegExp(`^self ${calls.get(name)} calls`));
      await user.press('ArrowRight');
    }
    await user.press('ArrowDown');
    assert.match((await user.status())[1], /^at least /);
  },

  async 'the source has the samples of --annotate'(user) {
    const annotated = (...words) => tableOf(cygreport('--annotate', ...words), /line +source/)
      .map(row => [...row.slice(1).map(figure => parseInt(figure.replace(',', '')) || 0), row.name]);
    const shown = async name => {
      await user.choose(name);
      return user.tab.$$eval('#source tbody tr', rows => rows.map(({cells: [self, total, line, code]}) =>
        [...[self.title, total.title, line.textContent].map(text => parseInt(text.replace(',', '')) || 0), code.textContent.trim()]));
    };
    await user.open('orders');
    await user.press('s');
    for (const name of ['spin', 'descend']) assert.deepEqual(await shown(name), annotated(name, 'orders'));
    // An inlined function has the lines that --annotate shows in its host.
    await user.open('inlined');
    await user.press('s');
    assertSameRows([...await shown('fill'), ...await shown('reserve')].filter(([, total]) => total),
                   annotated('fill', 'inlined').filter(([, total]) => total));
    await user.open('--no-source', 'orders');
    await user.press('s');
    assert.match(await user.text('#source'), /made with --no-source/);
  },

  async 'headings sort, and a sort or a new choice shows the top of its pane'(user) {
    await user.open('--sort', 'calls', 'lua');
    const byCalls = flat('--sort', 'calls', 'lua').map(row => row[4]);
    assert.deepEqual((await user.rows('#list', 'Calls')).flat(), byCalls);
    const scrolled = () => user.tab.$$eval('.scroller', panes => panes.map(pane => pane.scrollTop > 0));
    await user.choose('luaV_execute');
    await user.tab.$$eval('.scroller', panes => panes.forEach(pane => pane.scrollTop = 100));
    assert.deepEqual(await scrolled(), [true, true]);
    await user.tab.click('#callees tbody tr:nth-child(2)');
    await user.click('#list th button', 'Calls');
    assert.deepEqual(await scrolled(), [false, false]);
    const known = byCalls.filter(calls => calls !== '\u2013');
    assert.deepEqual((await user.rows('#list', 'Calls')).flat(), [...known.reverse(), ...byCalls.slice(known.length)]);
    await user.click('#list th button', 'Function');
    assert.deepEqual((await user.rows('#list', 'Function')).flat(), flat('lua').map(([name]) => name).sort());
  },

  async 'with a focus, the header says so and all shares are of the whole'(user) {
    await user.open('--focus', 'price', 'orders');
    assert.match(await user.text('#scope'), /^In focus: price\./);
    assert.deepEqual(await user.rows('#list', ...COLUMNS), flat('--focus', 'price', 'orders'));
    const [price] = tableOf(cygreport('--format', 'flat', '--focus', 'price', 'orders'), /^ *self%/);
    const total = `total ${price[3]} (${price[2]})`;
    assert.ok((await user.boxes())[0][1].startsWith(total));
    assert.ok((await user.text('#figures')).includes(total));
    await user.paste('#weight=calls');
    assert.deepEqual(await user.status(), ['[all]', `600 calls (${(60000 / json('orders').calls).toFixed(1)}%)`]);
  },
};
