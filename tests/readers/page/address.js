// The view lives in the address.
import assert from 'node:assert/strict';

export default {
  async 'Back, Forward, a reload and a pasted link give the view that was there'(user) {
    await user.open('orders');
    const views = [await user.view()];
    for (const step of [
      () => user.click('#weights button', 'Calls'),
      () => user.clickBox(2, 0.1),
      () => user.click('#list th button', 'Total'),
      () => user.click('#sides button', 'Source'),
      () => user.dragOverWork(),
      () => user.tab.click('#reverse'),
      async () => (await user.press('/'), await user.tab.keyboard.type('pri')),
    ]) {
      await step();
      await user.tab.mouse.move(0, 0);
      views.push(await user.view());
      assert.notDeepEqual(views.at(-1).texts, views.at(-2).texts);
    }
    for (let at = views.length - 2; at >= 0; at--) {
      await user.travel(-1);
      assert.deepEqual(await user.view(), views[at]);
    }
    await user.travel(2);
    assert.deepEqual(await user.view(), views[2]);
    await user.tab.reload();
    assert.deepEqual(await user.view(), views[2]);
    await user.paste(views.at(-1).address);
    assert.deepEqual(await user.view(), views.at(-1));
  },

  async 'an address that makes no sense gives the opening view'(user) {
    await user.open('orders');
    const {texts} = await user.view();
    await user.paste('#weight=constructor&track=99&fn=1e9&zoom=x,99999,-1&from=9&to=3&call=0&chart=%&sort=__proto__&only=x');
    assert.deepEqual((await user.view()).texts, texts);
  },

  async 'a zoom survives a change of weight'(user) {
    // Only samples see the C library's frames between sort and compare.
    await user.open('--weight', 'calls', 'orders');
    await user.clickBox(2, 0.1);
    await user.clickBox(3, 0.3);
    assert.deepEqual((await user.status())[0], 'price');
    const inCalls = await user.status();
    await user.press('1');
    assert.match((await user.status()).join(), /^price,total [\d.]+ ms/);
    await user.press('g', 'ArrowUp');
    assert.equal((await user.status())[0], 'descend');
    await user.press('ArrowDown', 'Enter', '2');
    assert.deepEqual(await user.status(), inCalls);
  },

  async 'opening and resetting show where the time branches'(user) {
    await user.open('--weight', 'calls', 'lua');
    const topBox = async () => {
      const {x, y} = await (await user.tab.$('#flame')).boundingBox();
      await user.tab.mouse.move(x + 5, y + 50);
      return (await user.status())[0];
    };
    const branch = await topBox();
    assert.ok(await user.tab.$eval('#flame', frame => frame.scrollTop > 0));
    assert.equal(branch, 'luaV_execute');
    await user.clickBox(1, 0.5);
    await user.tab.click('#reset');
    assert.equal(await topBox(), branch);
  },
};
