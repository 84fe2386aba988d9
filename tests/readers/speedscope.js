// Usage: node speedscope.js PROFILE
// Opens a profile in speedscope, has it export what it read, and prints that as JSON: the total
// weight, and each function's own.
import {createRequire} from 'node:module';
import {urlOf, withBrowser, withTab} from './browser.js';

const viewer = createRequire(import.meta.url).resolve('speedscope/dist/release/index.html');
await withBrowser('chromium', browser => withTab(browser, async tab => {
  await tab.goto(urlOf(viewer));
  await (await tab.waitForSelector('input[type=file]')).uploadFile(process.argv[2]);
  await tab.waitForSelector('::-p-text(Left Heavy)');
  // The export is a download, which is taken on its way out.
  await tab.evaluate(() => URL.createObjectURL = blob => (window.exported = blob, '#'));
  await tab.click('::-p-text(Export)');
  const exported = await (await tab.waitForFunction(() => window.exported)).evaluate(blob => blob.text());
  const {shared, profiles: [profile]} = JSON.parse(exported);
  const self = {}, open = [];
  let last = 0;
  for (const {type, frame, at} of profile.events) {
    if (at > last) self[open.at(-1)] = (self[open.at(-1)] ?? 0) + at - last;
    last = at;
    if (type === 'O') open.push(shared.frames[frame].name);
    else open.pop();
  }
  console.log(JSON.stringify({total: profile.endValue - profile.startValue, self}));
}));
