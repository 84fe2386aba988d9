// Usage: node page_times.js chromium|firefox PAGE
// Prints as JSON the milliseconds from the start of loading to the first frame with the profile, and
// from each action to the frame that shows its result. Each action is the first of its kind.
import {urlOf, withBrowser, withTab} from './browser.js';

async function measure() {
  const find = selector => document.querySelector(selector);
  const nextFrame = () => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
  const press = (key, selector = 'body') => find(selector).dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
  const type = text => (find('#search').value = text, find('#search').dispatchEvent(new Event('input')));
  const point = (type, selector, share) => {
    const {left, top, width, height} = find(selector).getBoundingClientRect();
    find(selector).dispatchEvent(new PointerEvent(type, {clientX: left + share * width, clientY: top + height / 2, bubbles: true}));
  };
  const click = (within, title) =>
    [...document.querySelectorAll(`${within} button`)].find(button => button.textContent === title).click();
  const viewActions = name => ({
    [`zoom (${name})`]: () => point('click', '#flame canvas', 0.1),
    [`reset (${name})`]: () => press('Escape'),
    [`search (${name})`]: () => type(name[0]),
    [`next match (${name})`]: () => press('n'),
    [`clear the search (${name})`]: () => type(''),
    [`bottom-up (${name})`]: () => press('b'),
    [`top-down (${name})`]: () => press('b'),
  });
  const actions = {
    'choose a function': () => find('#list tbody tr:nth-child(3)').click(),
    ...viewActions('time'),
    'search for a glob': () => type('llvm::*::run*'),
    'search for a shortened name': () => type('..::Sema::..Call(..)'),
    'clear the search': () => type(''),
    'sort by name': () => click('#list', 'Function'),
    'sort by calls': () => click('#list', 'Calls'),
    'weigh by calls': () => click('#weights', 'Calls'),
    ...viewActions('calls'),
    'zoom again': () => point('click', '#flame canvas', 0.1),
    'weigh by time, zoomed': () => click('#weights', 'Time'),
    'select a range': () => (point('pointerdown', '#axis', 0.1), point('pointerup', '#axis', 0.9)),
    'source': () => press('s'),
    'dark': () => find('#theme').click(),
    'back': () => new Promise(resolve => (addEventListener('popstate', resolve), history.back())),
  };
  await nextFrame();
  const times = {first: performance.now(), actions: {}};
  for (const [name, act] of Object.entries(actions)) {
    await new Promise(resolve => setTimeout(resolve, 100));
    const start = performance.now();
    await act();
    await nextFrame();
    times.actions[name] = Math.round(performance.now() - start);
  }
  return times;
}

const [name, file] = process.argv.slice(2);
await withBrowser(name, browser => withTab(browser, async tab => {
  await new Promise(resolve => setTimeout(resolve, 2000)); // The browser's own start-up goes on for a while.
  await tab.goto(urlOf(file));
  console.log(JSON.stringify(await tab.evaluate(measure)));
}));
