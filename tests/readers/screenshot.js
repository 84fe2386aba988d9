// Usage: node screenshot.js chromium|firefox light|dark wide|narrow [PAGE[#VIEW] IMAGE]...
import {NARROW, urlOf, withBrowser, withTab} from './browser.js';

const [name, scheme, size, ...pairs] = process.argv.slice(2);
await withBrowser(name, async browser => {
  for (let at = 0; at < pairs.length; at += 2)
    await withTab(browser, async tab => {
      if (size === 'narrow') await tab.setViewport(NARROW);
      await tab.goto(urlOf(...pairs[at].split(/(?=#)/)));
      if (scheme === 'dark') await tab.$eval('#theme', button => button.click());
      await tab.evaluate(() => new Promise(resolve => setTimeout(resolve, 100)));
      await tab.screenshot({path: pairs[at + 1], fullPage: size === 'narrow', captureBeyondViewport: size === 'narrow'});
    });
});
