// Usage: node speedscope.js PROFILE
// Opens a profile in speedscope, has it export what it read, and prints that as JSON: the total
// weight, and each function's own.
import {readFileSync} from 'node:fs';
import {createRequire} from 'node:module';
import {withPage} from './browser.js';

const viewer = createRequire(import.meta.url).resolve('speedscope/dist/release/index.html');
await withPage(viewer, {}, async page => {
  await page.setInputFiles('input[type=file]', process.argv[2]);
  await page.getByText('Left Heavy').waitFor();
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export').click()]);
  const {shared, profiles: [profile]} = JSON.parse(readFileSync(await download.path(), 'utf8'));
  const self = {}, open = [];
  let last = 0;
  for (const {type, frame, at} of profile.events) {
    if (at > last) self[open.at(-1)] = (self[open.at(-1)] ?? 0) + at - last;
    last = at;
    if (type === 'O') open.push(shared.frames[frame].name);
    else open.pop();
  }
  console.log(JSON.stringify({total: profile.endValue - profile.startValue, self}));
});
