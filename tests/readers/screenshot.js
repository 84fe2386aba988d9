// Usage: node screenshot.js PAGE IMAGE light|dark [FUNCTION]
// Also prints the milliseconds from the start of loading to the first frame that shows the profile.
import {withPage} from './browser.js';

const [file, image, colorScheme, chosen] = process.argv.slice(2);
await withPage(file, {colorScheme}, async page => {
  await page.waitForSelector('body[data-ready]');
  console.log(Math.round(await page.evaluate(() => new Promise(resolve =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))))));
  if (chosen) await page.locator('#functions td.name').getByText(chosen, {exact: true}).click();
  await page.mouse.move(0, 0);
  await page.screenshot({path: image});
});
