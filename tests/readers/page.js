// Usage: node page.js SCENARIO PAGE JSON
// Uses the page as a person would, and checks what it shows against the JSON report of the same
// recording, which is one of programs/exports/orders.c.
import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import {withPage} from './browser.js';

const [scenario, file, jsonFile] = process.argv.slice(2);
const report = JSON.parse(readFileSync(jsonFile, 'utf8'));
const count = number => number.toLocaleString('en-US');
const ROW_HEIGHT = 20;

const status = page => page.locator('#status > *').allTextContents();
const button = (page, within, name) => page.locator(within).getByRole('button', {name: new RegExp(`^${name}`)});
const pixels = page => page.$eval('canvas', canvas => canvas.toDataURL());

// Each row as an object, by its columns' titles. A name is without its aliases, as in the JSON.
const rows = (page, table) => page.$eval(table, section => {
  const titles = [...section.querySelectorAll('th')].map(cell => cell.textContent);
  return [...section.querySelectorAll('tbody tr')].map(row =>
    Object.fromEntries(titles.map((title, i) => [title, row.cells[i].textContent.replace(/ or .*/, '')])));
});

async function clickBox(page, depth, share) {
  await page.$eval('#flame', frame => frame.scrollTop = 0);
  const {width} = await page.locator('canvas').boundingBox();
  await page.locator('canvas').click({position: {x: width * share, y: (depth + 0.5) * ROW_HEIGHT}});
}

const scenarios = {
  async mouse(page) {
    const hottest = report.functions.reduce((a, b) => b.self_ns > a.self_ns ? b : a);
    assert.equal((await rows(page, '#functions'))[0].Function, hottest.name);
    assert.equal((await rows(page, '#functions')).length, report.functions.length);

    await button(page, '#functions', 'Calls').click();
    const byCalls = report.functions.map(fn => fn.calls).sort((a, b) => (b ?? -1) - (a ?? -1));
    const shown = async () => (await rows(page, '#functions')).map(row => row.Calls);
    assert.deepEqual(await shown(), byCalls.map(calls => calls === null ? '\u2013' : count(calls)));
    await button(page, '#functions', 'Calls').click();
    assert.equal((await shown())[0], '1');
    await button(page, '#functions', 'Function').click();
    assert.deepEqual((await rows(page, '#functions')).map(row => row.Function),
                     report.functions.map(fn => fn.name).sort());

    await button(page, '#weights', 'Calls').click();
    assert.deepEqual(await status(page), ['[all]', `${count(report.calls)} calls (100.0%)`]);
    const whole = await pixels(page);
    await clickBox(page, 2, 0.1);
    assert.equal((await status(page))[0], 'descend');
    assert.match((await status(page))[1], /^1,200 calls .*self 800 calls$/);
    await clickBox(page, 3, 0.3);
    assert.equal(await page.textContent('#details h2'), 'price');
    assert.deepEqual((await rows(page, '#callers')).map(row => [row.Callers, row.Calls]),
                     [['descend', '200'], ['ship', '100']]);
    await page.locator('#callees').getByText('spin', {exact: true}).click();
    assert.equal(await page.textContent('#details h2'), 'spin');
    assert.notEqual(await pixels(page), whole);
    await page.click('#reset');
    assert.equal((await status(page))[0], '[all]');

    const plain = await pixels(page);
    await page.fill('#search', 'PRI');
    const found = (await rows(page, '#functions')).map(row => row.Function);
    assert.deepEqual(found, report.functions.map(fn => fn.name).filter(name => /pri/i.test(name)).sort());
    assert.match(await page.textContent('#matched'), new RegExp(` ${(100 * 600 / report.calls).toFixed(1)}% `));
    assert.notEqual(await pixels(page), plain);

    await page.click('#reverse');
    await clickBox(page, 1, 0.4);
    assert.match((await status(page)).join(' '), /^spin 500 calls/);
    await clickBox(page, 2, 0.9);
    assert.match((await status(page)).join(' '), /^compare 200 calls/);
  },

  async keyboard(page) {
    const press = async (...keys) => { for (const key of keys) await page.keyboard.press(key); };
    await press('2', '/', 'Tab', 'ArrowDown', 'ArrowDown');
    assert.equal((await status(page))[0], 'descend');
    await press('ArrowRight', 'ArrowLeft', 'ArrowDown', 'Enter');
    assert.equal(await page.textContent('#details h2'), 'price');
    assert.ok(await page.isEnabled('#reset'));
    await press('Escape');
    assert.ok(await page.isDisabled('#reset'));
    await press('/');
    await page.keyboard.type('borro');
    await press('Enter');
    assert.equal(await page.textContent('#details h2'), 'borrow');
    await press('Escape', 'b');
    assert.equal((await rows(page, '#functions')).length, report.functions.length);
    assert.equal(await page.getAttribute('#reverse', 'aria-pressed'), 'true');
  },

  async themes(page) {
    const isDark = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
    const light = await pixels(page);
    assert.ok(!await isDark());
    await page.emulateMedia({colorScheme: 'dark'});
    await page.waitForSelector('html.dark');
    assert.ok(await isDark());
    assert.notEqual(await pixels(page), light);
    await page.click('#theme');
    assert.ok(!await isDark());
    await page.click('#about-button');
    assert.match(await page.innerText('#about'), /Probed \d+ of \d+ functions/);
  },

  async heap(page) {
    await button(page, '#weights', 'Allocations').click();
    assert.deepEqual(await status(page), ['[all]', `${count(report.heap.allocations)} allocations (100.0%)`]);
    await page.locator('#functions').getByText('reserve', {exact: true}).click();
    assert.deepEqual((await rows(page, '#callers')).map(row => [row.Callers, row.Allocations]),
                     [['borrow', '200 allocations'], ['leak', '7 allocations']]);
    assert.equal((await rows(page, '#functions')).find(row => row.Function === 'reserve').Live, '6.84 KiB');
  },

  // Of programs/exports/many_paths.c: each of the last level has most of its calls in [other].
  async overflow(page) {
    const busiest = report.functions.reduce((a, b) => b.calls > a.calls ? b : a);
    const leaf = report.functions.find(fn => fn.name === 'f1');
    await page.click('#reverse');
    await page.focus('#flame');
    const shown = new Map();
    await page.keyboard.press('ArrowDown');
    for (let i = 0; i < 10; i++) {
      shown.set(...await status(page));
      await page.keyboard.press('ArrowRight');
    }
    for (const fn of [busiest, leaf]) assert.match(shown.get(fn.name), new RegExp(`^${count(fn.calls)} calls`));
    await page.keyboard.press('ArrowDown');
    assert.match((await status(page))[1], /^at least /);
  },

  // Of programs/report/mutual.c, whose `odd` is only ever called from inside `even`.
  async recursion(page) {
    await page.locator('#functions').getByText('even', {exact: true}).click();
    const times = new Map((await rows(page, '#callers')).map(row => [row.Callers, row.Time]));
    console.log(times.get('odd'));
  },

  // Visits every row and view, and prints the names.
  async everything(page) {
    for (const row of await page.locator('#functions tbody tr').all()) await row.dispatchEvent('click');
    for (const choice of await page.locator('.choices button').all()) await choice.click();
    assert.equal(await page.locator('img, script').count(), 2);
    console.log([await page.title(), ...(await rows(page, '#functions')).map(row => row.Function)].join('\n'));
  },
};

await withPage(file, {colorScheme: 'light'}, async page => {
  await page.waitForSelector('body[data-ready]');
  await scenarios[scenario](page);
});
