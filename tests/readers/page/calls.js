// Slow calls and crashes.
import assert from 'node:assert/strict';
import {cygreport, tableOf} from './reports.js';

const squeezed = text => text.trim().replace(/\s+/g, ' ');

async function assertSlowCall(user, block) {
  const [, label] = block.match(/^\d+\. (.*?) {2}/);
  assert.equal(await user.text('#details h2'), label);
  assert.equal(squeezed((await user.texts('#account p')).join(' ')), squeezed(block.match(/\n([^]*?)\n +time +share/)[1]));
  await user.click('#charts button', 'Where its time went');
  const parts = (await user.boxes()).map(([path, figures]) => `${path.split(';').at(-1)} ${figures}`);
  for (const row of tableOf(`${block}\n`, /time +share/).slice(1)) {
    const [time, share, calls] = row.slice(-3);
    assert.ok(parts.some(part => part.startsWith(`${row.name} total ${time} (${share})${calls && `, ${calls} call`}`)),
              `${row.name} ${row} is not among:\n${parts.join('\n')}`);
  }
}

const blocksOf = recording => cygreport('--format', 'slow', recording).split('\n\n').filter(block => /^\d+\. /.test(block));

export default {
  async 'a recording of slow calls opens on the slowest, as --format slow tells of it'(user) {
    await user.open('slow');
    const blocks = blocksOf('slow');
    assert.equal((await user.rows('#list', 'Call')).length, blocks.length);
    await assertSlowCall(user, blocks[0]);
    await user.tab.click('.mark[data-call="2"]');
    await assertSlowCall(user, blocks[2]);
    await user.click('#charts button', 'Calls in order');
    const [, cause] = blocks[2].match(/request\((.*?)\)/);
    assert.deepEqual((await user.boxes()).slice(0, 2).map(([path]) => path), ['parse', `store(${cause})`]);
    await user.press('Escape', 'Escape');
    assert.ok((await user.pressed()).includes('Functions'));
  },

  async 'with timestamps, a slow call is a chart over time'(user) {
    await user.open('timed');
    await user.click('#lists button', 'Slow calls');
    const [block] = blocksOf('timed'), [[time]] = tableOf(`${block}\n`, /time +share/).map(row => row.slice(-3));
    assert.ok((await user.pressed()).includes('Calls over time'));
    assert.equal((await user.status())[1], `total ${time}`);
    await assertSlowCall(user, block);
  },

  async 'a call with many calls under it keeps their number'(user) {
    await user.open('--focus', 'serve', 'timed');
    await user.click('#lists button', 'Slow calls');
    await user.click('#charts button', 'Calls in order');
    const requests = (await user.boxes()).map(([path]) => path).filter(path => !path.includes(';'));
    assert.ok(requests.length < 200);
    assert.equal(requests.reduce((sum, label) => sum + (parseInt(label.replace(',', '')) || 1), 0), 2000);
  },

  async 'a crash opens on its stack and its last calls, with values'(user) {
    await user.open('crash');
    assert.equal(await user.text('#details h2'), 'SIGSEGV at address 0x10');
    assert.ok(squeezed(cygreport('--format', 'crash', 'crash')).includes(squeezed((await user.texts('#account p')).join(' '))));
    assert.deepEqual((await user.boxes()).slice(-2).map(([path]) => path),
                     ['main;serve;find(id=1000) = NULL', 'main;serve;credit']);
    await user.click('#charts button', 'Its stack');
    assert.match((await user.boxes()).at(-1)[0], /main;serve;credit$/);
    await user.tab.click('#close-call');
    await user.tab.click('.mark.crash');
    assert.ok((await user.pressed()).includes('Crash'));
  },
};
