// Light or dark, and the colours of what is drawn on a canvas. page.css has them all.

const theme = {};

const THEME_COLOURS = ['text', 'faint', 'accent', 'panel', 'match', 'muted-box', 'wait-box', 'fault-box', 'off', 'code',
                       'box-saturation', 'box-lightness', 'running', 'blocked', 'runnable', 'profiler'];

// A browser may refuse storage to a local file. The choice then lasts until a reload.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}

// Waits are striped, so that they stand apart from functions of any colour.
function stripes(colour, background) {
  const pen = element('canvas', {width: 8, height: 8}).getContext('2d');
  Object.assign(pen, {fillStyle: background, strokeStyle: colour, lineWidth: 3});
  pen.fillRect(0, 0, 8, 8);
  pen.stroke(new Path2D('M-2 10L10-2M-2 2L2-2M6 10L10 6'));
  return pen.createPattern(pen.canvas, 'repeat');
}

function setUpTheme(onChange) {
  const root = document.documentElement, preference = matchMedia('(prefers-color-scheme: dark)');
  const setDark = dark => {
    root.classList.toggle('dark', dark);
    const style = getComputedStyle(root);
    for (const name of THEME_COLOURS) theme[name] = style.getPropertyValue(`--${name}`);
    theme.byFunction = new Map();
    theme.wait = stripes(theme['wait-box'], theme['muted-box']);
  };
  preference.onchange = () => (setDark(preference.matches), onChange());
  find('#theme').onclick = () => {
    const dark = !root.classList.contains('dark');
    withStorage(storage => storage.setItem('cyglaunch theme', dark ? 'dark' : 'light'));
    setDark(dark);
    onChange();
  };
  const stored = withStorage(storage => storage.getItem('cyglaunch theme'));
  setDark(stored ? stored === 'dark' : preference.matches);
}

// Warm in programs, and cool in their libraries.
function chooseColour(index) {
  const {name, module, waits} = functions[index];
  if (module === null) return theme[waits ? 'wait' : 'muted-box'];
  let hash = name.length;
  for (const letter of name.slice(0, 40)) hash = (hash * 31 + letter.codePointAt(0)) % 1009;
  const isOwn = profile.programs.includes(module);
  const hue = isOwn ? 12 + hash % 34 : 150 + module * 23 % 60 + hash % 14;
  const lightness = Number(theme['box-lightness']) + hash % 7 - 3;
  return `hsl(${hue} ${theme['box-saturation'] * (isOwn ? 1 : 0.62)}% ${lightness}%)`;
}

const functionColour = index =>
  theme.byFunction.get(index) ?? theme.byFunction.set(index, chooseColour(index)).get(index);
