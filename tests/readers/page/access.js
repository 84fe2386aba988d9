// The keyboard, a phone, and light and dark.
import assert from 'node:assert/strict';
import {NARROW} from '../browser.js';

export default {
  async 'the keyboard alone reaches every part'(user) {
    await user.open('orders');
    const reached = new Set();
    for (let i = 0; i < 24; i++) {
      await user.press('Tab');
      reached.add(await user.tab.evaluate(() => document.activeElement.closest('[id]')?.id));
    }
    for (const id of ['tracks', 'weights', 'reverse', 'search', 'flame', 'list', 'sides', 'callers'])
      assert.ok(reached.has(id), `Tab passes over ${id}`);

    await user.tab.focus('#theme');
    await user.press('2', 'g', 'ArrowDown', 'ArrowDown');
    assert.deepEqual((await user.status())[0], 'descend');
    await user.press('ArrowRight', 'ArrowLeft', 'ArrowDown', 'Enter');
    assert.equal(await user.text('#details h2'), 'price');
    await user.press('Escape');
    assert.equal((await user.status())[0], '[all]');
    await user.press('l', 'ArrowDown', 'Enter');
    assert.equal(await user.text('#details h2'), 'spin');
    await user.press('t', 'ArrowRight', 'Shift+ArrowRight', 'ArrowRight', 'ArrowDown');
    const [, from, to] = (await user.text('#moment')).match(/--from ([\d.]+)ms --to ([\d.]+)ms --thread/);
    assert.equal(Math.round(to / from), 3);
    await user.press('Escape');
    assert.match(await user.text('#moment'), /^Drag/);
    await user.press('?');
    assert.match(await user.tab.$eval('#about:popover-open', about => about.innerText), /Probed \d+ of \d+ functions/);
  },

  async 'on a phone, names and figures are in view'(user) {
    await user.tab.setViewport(NARROW);
    for (const words of [['lua-timed'], ['wall'], ['slow'], ['growth'], ['pools'], ['--diff', 'lua-base', 'lua']]) {
      await user.open(...words);
      const outOfView = await user.tab.$$eval('#list td, #callers td, nav button, #search', all =>
        all.filter(each => {
          const {left, right, width} = each.getBoundingClientRect();
          return each.checkVisibility() && (left < 0 || right > innerWidth ||
            (each.matches('.name') ? width < 150 : each.matches('td:not(.cause)') && each.scrollWidth > width + 1));
        }).map(each => each.outerHTML));
      assert.deepEqual(outOfView, []);
      assert.ok(await user.tab.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    }
  },

  async 'light and dark follow the system, and the button'(user) {
    await user.open('orders');
    const isDark = () => user.tab.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
    const light = await user.pixels();
    assert.ok(!await isDark());
    // Firefox cannot be told to change its mind while it runs.
    if (user.browser === 'chromium') await user.tab.emulateMediaFeatures([{name: 'prefers-color-scheme', value: 'dark'}]);
    else await user.tab.click('#theme');
    await user.tab.waitForSelector('html.dark');
    assert.ok(await isDark());
    assert.notEqual(await user.pixels(), light);
    await user.tab.click('#theme');
    await user.tab.reload();
    assert.ok(!await isDark());
  },
};
