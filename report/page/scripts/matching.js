// Which functions a search finds: by a part of the name, a symbol, a module, a glob, or a name as a
// report or the graph has shortened it. Case does not matter.

const escaped = text => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

// Whether the patterns are found one after the other. Unlike one pattern with .* in it, this cannot
// take long.
function inOrder(sources) {
  const patterns = sources.map(source => new RegExp(source, 'g'));
  return text => {
    let from = 0;
    for (const pattern of patterns) {
      pattern.lastIndex = from;
      if (!pattern.test(text)) return false;
      from = pattern.lastIndex;
    }
    return true;
  };
}

// A glob may leave out the return type, outer namespaces, the parameters, and the ending of a clone.
function globTest(glob) {
  const sources = glob.split('*').map(piece => piece.replace(/\[([!^]?)([^\]\\]+)\]|[^]/g, (all, not, set) =>
    set ? `[${not && '^'}${set}]` : all === '?' ? '.' : escaped(all)));
  sources[0] &&= `(?:^|(?<=[^,] |::))${sources[0]}`;
  sources[sources.length - 1] &&= `${sources.at(-1)}(?=$|[(<[.]| or )`;
  try {
    return inOrder(sources.filter(Boolean));
  } catch {
    return () => false; // A range such as [z-a].
  }
}

// Shortening leaves dots for what was in brackets or in the middle, and drops namespaces unmarked.
function shortenedTest(text) {
  const pieces = text.replace(/ #[0-9a-f]{5}$/, '').replaceAll('(anon)', '..')
    .split(/\.{2,}|\u2026|(?<=\W)(?=\w)|(?= or )|(?<=[<(])(?=[>)])/);
  return inOrder(pieces.filter(Boolean).map(escaped));
}

// What reports print after a name.
const REMARK = /\s+\((inlined|recursive|waits|at most|unfinished|new|gone|noise)\)/g;
const MODULE_TAG = /^(.+?)\s+\[([^\]]+)\]$/;

const lowerNames = remembered(() => functions.map(fn => fn.name.toLowerCase()));
const lowerModules = moduleNames.map(name => name.toLowerCase());

// By function, whether it matches. Null if nothing is searched for.
const matchesOf = remembered(search => {
  let text = search.trim().toLowerCase().replace(REMARK, ''), module;
  if (!text) return null;
  if (lowerModules.includes(text.match(MODULE_TAG)?.[2])) [, text, module] = text.match(MODULE_TAG);
  const glob = /[*?[]/.test(text) ? globTest(text) : () => false, symbol = ` ${search.trim()} `;
  const modules = lowerModules.map(name =>
    [name, `[${name}]`, name.split('.so')[0]].includes(text) || (text !== '*' && /[*?]/.test(text) && glob(name)));
  const names = lowerNames(), matches = new Uint8Array(functions.length);
  const mark = test => {
    for (let index = FIRST_FUNCTION; index < functions.length; index++)
      matches[index] = (!module || lowerModules[functions[index].module] === module) && test(names[index], functions[index]);
    return matches.includes(1);
  };
  if (!mark((name, fn) => name.includes(text) || glob(name) || modules[fn.module] || fn.symbols.includes(symbol)))
    mark(shortenedTest(text));
  return matches;
});
