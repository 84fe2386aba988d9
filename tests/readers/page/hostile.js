// Names, paths, source and values stay text. The recording is of programs/exports/markup.c.
import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';

const MARKUP = '<img src=x onerror=alert(1)><!--<script>';

async function assertText(user, selector, ...parts) {
  const text = (await user.texts(selector)).join('\n');
  for (const part of parts) assert.ok(text.includes(part), `${selector} lacks ${part} in:\n${text}`);
  assert.equal(await user.tab.$$eval('img, script', all => all.length), 2);
}

export default {
  async 'hostile names, paths, source and values stay text'(user) {
    const labels = readFileSync('hostile-labels', 'utf8').trimEnd().split('\n');
    await user.open('--command-lines', 'hostile');
    await assertText(user, 'title, h1', `</script>${MARKUP}`);
    await assertText(user, '.label', '<img src=x>');
    await assertText(user, '#details h2, #account', `</script>${MARKUP}`);
    await user.click('#charts button', 'Calls in order');
    assert.ok((await user.boxes()).some(([path]) => path.includes(`</script>${MARKUP}`)));
    await user.click('#lists button', 'Functions');
    await assertText(user, '#list td', MARKUP, ...labels);
    await user.press('s');
    await user.choose(labels[0]);
    await assertText(user, '#source h3', MARKUP);
    await assertText(user, '#source td', `/* </script>${MARKUP} */`);
    await user.paste(`#call=-1&search=${encodeURIComponent(labels[0])}`);
    assert.deepEqual(await user.rows('#list', 'Function'), [[labels[0]]]);
    await user.open('--diff', 'no-samples', 'hostile');
    await assertText(user, '#list td', ...labels);
  },
};
