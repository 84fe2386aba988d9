// Makes elements. Names, paths, source and values are untrusted, so they only ever become text nodes.

const find = selector => document.querySelector(selector);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const paragraphs = texts => texts.map(text => element('p', {}, text));
const joined = (parts, separator = ', ') => parts.filter(Boolean).join(separator);

// Fills `group` with a button for each [value, title], and hides it if there are under `fewest`.
// Buttons that stay the same are kept, and with them the keyboard's focus.
function showChoices(group, choices, chosen, onChoose, fewest = 2) {
  const key = JSON.stringify(choices);
  if (group.shownChoices !== key)
    group.replaceChildren(...choices.map(([value, title]) =>
      element('button', {onclick: () => onChoose(value)}, title)));
  group.shownChoices = key;
  group.hidden = choices.length < fewest;
  choices.forEach(([value], i) => group.children[i].ariaPressed = value === chosen);
}

// Clears a canvas, gives it this size, and returns a context that draws in CSS pixels.
function penFor(canvas, width, height) {
  Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
  Object.assign(canvas.style, {width: `${width}px`, height: `${height}px`});
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

// Remembers the results for the last few arguments, which must differ as JSON.
function remembered(compute, most = 8) {
  const results = new Map();
  return (...values) => {
    const key = JSON.stringify(values);
    if (!results.has(key)) results.set(key, compute(...values));
    if (results.size > most) results.delete(results.keys().next().value);
    return results.get(key);
  };
}
