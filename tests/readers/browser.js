// Opens a file in headless Chromium: the one in $CHROMIUM, or else on PATH.
import {execFileSync} from 'node:child_process';
import {pathToFileURL} from 'node:url';
import {chromium} from 'playwright-core';

// Fails if the page throws, opens a dialog, or asks for anything but a local file.
export async function withPage(file, options, use) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync('sh', ['-c', 'command -v chromium']).toString().trim(),
    args: ['--disable-gpu', '--disable-quic', '--disable-sync'],
  });
  try {
    const page = await browser.newPage({viewport: {width: 1280, height: 800}, offline: true, ...options});
    const faults = [];
    page.setDefaultTimeout(20000);
    page.on('pageerror', error => faults.push(error.stack));
    page.on('dialog', dialog => (faults.push('a dialog opened'), dialog.dismiss()));
    page.on('request', request => /^(file|data|blob):/.test(request.url()) || faults.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    try {
      await use(page);
    } finally {
      if (faults.length) throw new Error(faults.join('\n'));
    }
  } finally {
    await browser.close();
  }
}
