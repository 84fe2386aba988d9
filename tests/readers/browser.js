// Opens local files in a headless browser: the one in $CHROMIUM or $FIREFOX, or else Debian's on PATH.
import {execFileSync} from 'node:child_process';
import {pathToFileURL} from 'node:url';
import puppeteer from 'puppeteer-core';

const onPath = name => execFileSync('sh', ['-c', 'command -v "$0"', name]).toString().trim();

// Neither may look up a host, as each would for updates.
const LAUNCH = {
  chromium: () => ({
    executablePath: process.env.CHROMIUM ?? onPath('chromium'),
    args: ['--no-sandbox', '--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND'],
    pipe: true,
  }),
  firefox: () => ({
    browser: 'firefox',
    executablePath: process.env.FIREFOX ?? onPath('firefox-esr'),
    extraPrefsFirefox: {'network.dns.disabled': true, 'ui.systemUsesDarkTheme': 0},
  }),
};

export const WIDE = {width: 1280, height: 800}, NARROW = {width: 390, height: 800};

export const launch = name => puppeteer.launch({...LAUNCH[name](), defaultViewport: WIDE, timeout: 0});

export async function withBrowser(name, use) {
  const browser = await launch(name);
  try {
    return await use(browser);
  } finally {
    await browser.close();
  }
}

export const urlOf = (file, address = '') => `${pathToFileURL(file).href}${address}`;

// Fails if the page throws, opens a dialog, or asks for anything but a local file.
export async function withTab(browser, use) {
  const tab = await browser.newPage(), faults = [];
  tab.on('pageerror', error => faults.push(error.stack ?? error));
  tab.on('dialog', dialog => (faults.push('a dialog opened'), dialog.dismiss()));
  tab.on('request', request => /^(file|data|blob|about):/.test(request.url()) || faults.push(request.url()));
  try {
    return await use(tab);
  } finally {
    await tab.close();
    if (faults.length) throw new Error(faults.join('\n'));
  }
}
