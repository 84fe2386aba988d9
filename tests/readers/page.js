// Usage: node page.js chromium|firefox [REGEX]
// Uses pages as a person would, and checks what they show against the text reports. It runs in the
// folder of recordings that tests/report/page/page.bats has made. REGEX chooses scenarios by name.
import {withBrowser, withTab} from './browser.js';
import {User} from './page/user.js';

const FILES = ['figures', 'address', 'search', 'timeline', 'calls', 'kinds', 'access', 'hostile'];

const [name, only = ''] = process.argv.slice(2);
const scenarios = (await Promise.all(FILES.map(file => import(`./page/${file}.js`))))
  .flatMap(module => Object.entries(module.default)).filter(([title]) => new RegExp(only).test(title));
if (!scenarios.length) throw new Error(`no scenario matches ${only}`);

await withBrowser(name, async browser => {
  for (const [title, scenario] of scenarios)
    try {
      const start = Date.now();
      await withTab(browser, tab => scenario(new User(tab, name)));
      console.log(`ok: ${title} (${Date.now() - start} ms)`);
    } catch (error) {
      console.log(`FAILED: ${title}\n${error.stack}`);
      process.exitCode = 1;
    }
});
