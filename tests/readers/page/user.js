// What a person can do with the page, and what they see.
import {existsSync} from 'node:fs';
import {urlOf} from '../browser.js';
import {cygreport} from './reports.js';

const ROW_HEIGHT = 20;

export class User {
  constructor(tab, browser) {
    Object.assign(this, {tab, browser});
  }

  // Opens the page that cygreport makes from these words.
  async open(...words) {
    this.file = `${this.browser} ${words.join(' ').replaceAll('/', '_')}.html`;
    if (!existsSync(this.file)) cygreport('--format', 'html', '-o', this.file, ...words);
    await this.paste('');
  }

  async paste(address) {
    if (this.shownFile === this.file) await this.tab.goto('about:blank');
    this.shownFile = this.file;
    await this.tab.goto(urlOf(this.file, address));
    await this.tab.$eval('body[data-ready]', () => {});
  }

  // -1 is Back, and 1 is Forward.
  travel(by) {
    return this.tab.evaluate(by => new Promise(resolve => {
      addEventListener('popstate', () => resolve());
      history.go(by);
    }), by);
  }

  async press(...keys) {
    for (const key of keys) {
      const shifted = key.startsWith('Shift+');
      if (shifted) await this.tab.keyboard.down('Shift');
      await this.tab.keyboard.press(key.replace('Shift+', ''));
      if (shifted) await this.tab.keyboard.up('Shift');
    }
  }

  async search(text) {
    await this.tab.$eval('#search', (box, text) => {
      box.value = text;
      box.dispatchEvent(new Event('input'));
    }, text);
  }

  // Clicks the first of these elements that has the text.
  async click(selector, text) {
    const found = await this.tab.evaluateHandle((selector, text) =>
      [...document.querySelectorAll(selector)].find(each => each.textContent === text), selector, text);
    if (!found.asElement()) throw new Error(`no ${selector} says ${text}`);
    await found.click();
  }

  // A row that is under the headings counts as in view, but a click would miss it.
  async choose(name) {
    await this.rows('#list');
    await this.tab.$$eval('#list td.name', (cells, name) =>
      cells.find(cell => cell.textContent === name)?.scrollIntoView({block: 'center'}), name);
    await this.click('#list td.name', name);
  }

  async clickBox(depth, share) {
    await this.tab.$eval('#flame', frame => frame.scrollTop = 0);
    const {x, y, width} = await (await this.tab.$('#flame canvas')).boundingBox();
    await this.tab.mouse.click(x + width * share, y + (depth + 0.5) * ROW_HEIGHT);
    await this.tab.mouse.move(0, 0);
  }

  async drag(from, to) {
    const {x, y, width} = await (await this.tab.$('.lane')).boundingBox();
    await this.tab.mouse.move(x + width * from, y + 15);
    await this.tab.mouse.down();
    await this.tab.mouse.move(x + width * to, y + 15, {steps: 2});
    await this.tab.mouse.up();
    await this.tab.mouse.move(0, 0);
  }

  // Over the middle half of the samples, wherever a loaded machine has put them.
  async dragOverWork() {
    const {cells, stepNs, toNs} = JSON.parse(await this.text('#profile')).timeline;
    const steps = cells.filter((_, at) => at % 7 === 5 && cells[at - 2] && cells[at - 4]).sort((a, b) => a - b);
    const place = share => steps[Math.floor(share * steps.length)] * stepNs / toNs;
    await this.drag(Math.min(place(0.75) + 0.01, 0.999), place(0.25));
  }

  // The options of cygreport that the page names for its selection.
  async selection() {
    return (await this.text('#moment')).match(/cygreport (.*)/)[1].split(' ');
  }

  // What the pointer finds along a row of the timeline.
  moments(selector) {
    return this.tab.$eval(selector, lane => {
      const {left, width} = lane.getBoundingClientRect();
      return Array.from({length: 100}, (_, i) => {
        lane.dispatchEvent(new PointerEvent('pointermove', {clientX: left + width * i / 100, pointerType: 'mouse', bubbles: true}));
        return document.querySelector('#moment').textContent;
      }).join('\n');
    });
  }

  text(selector) {
    return this.tab.$eval(selector, found => found.textContent);
  }

  texts(selector) {
    return this.tab.$$eval(selector, all => all.map(each => each.textContent));
  }

  // The name and the figures under the graph.
  status() {
    return this.texts('#status > *');
  }

  pressed() {
    return this.texts(':not([hidden]) > [aria-pressed=true]:not([hidden])');
  }

  pixels(selector = '#flame canvas') {
    return this.tab.$eval(selector, canvas => new Promise(resolve => requestAnimationFrame(() => resolve(canvas.toDataURL()))));
  }

  // The cells under these headings, of all rows. A table makes more of them as the focus moves down.
  rows(selector, ...headings) {
    return this.tab.$eval(selector, (within, headings) => {
      const body = within.querySelector('tbody'), focused = document.activeElement;
      for (let count = 0; body.rows.length > count && body.rows.length >= 40;) {
        count = body.rows.length;
        body.lastChild.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowDown', bubbles: true}));
      }
      focused.focus();
      const titles = [...within.querySelectorAll('th')].map(cell => cell.textContent);
      return [...body.rows].map(row => headings.map(title => row.cells[titles.indexOf(title)].textContent));
    }, headings);
  }

  // Walks the graph with the arrow keys. Gives each box's path and figures, down to `least` percent.
  boxes(least = 0) {
    return this.tab.$eval('#flame', (frame, least) => {
      const status = () => [...document.querySelector('#status').children].map(part => part.textContent);
      const moves = key => {
        const before = frame.dataset.cursor;
        frame.dispatchEvent(new KeyboardEvent('keydown', {key}));
        return frame.dataset.cursor !== before;
      };
      const boxes = [];
      const walk = path => {
        if (!moves('ArrowDown')) return;
        do {
          const [name, figures] = status();
          if (figures.match(/([\d.]+)%/)?.[1] < least) break;
          boxes.push([[...path, name].join(';'), figures]);
          walk([...path, name]);
        } while (moves('ArrowRight'));
        moves('ArrowUp');
      };
      walk([]);
      return boxes;
    }, least);
  }

  // All that tells one view from another.
  async view() {
    return {
      address: await this.tab.evaluate(() => location.hash),
      pressed: await this.pressed(),
      search: await this.tab.$eval('#search', box => box.value),
      texts: await this.tab.$$eval('#status, #matched, #moment, #list [aria-sort], #list tbody tr:first-child, #details',
                                   all => all.map(each => each.innerText)),
      graph: await this.tab.$eval('#flame', frame => [frame.scrollTop, frame.scrollHeight]),
    };
  }
}
