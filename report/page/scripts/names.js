// Fits names into boxes.

// A C++ or Rust name with nothing inside its brackets.
function withoutArguments(name) {
  if (/operator\s*[<>(-]/.test(name)) return name;
  let depth = 0, kept = '';
  for (const character of name) {
    if ('>)'.includes(character)) depth--;
    if (depth <= 0) kept += character;
    if ('<('.includes(character)) depth++;
  }
  return depth ? name : kept.replaceAll('()::', '').replace(/\(\)( const)?$/, '');
}

const cutText = (text, columns) => text.length <= columns ? text : `${text.slice(0, columns - 1)}\u2026`;
const briefName = remembered(index => withoutArguments(functions[index].name), 5000);

// Where even the brief name is too long, the last part of a qualified name says most.
function fitName(index, columns) {
  const {name, waits} = functions[index];
  if (name.length <= columns) return name;
  if (waits) return cutText(name.replace('blocked in ', ''), columns);
  const brief = briefName(index), last = brief.split('::').pop() || brief;
  if (brief.length <= columns) return brief;
  return last.length < columns ? `\u2026${brief.slice(1 - columns)}` : cutText(last, columns);
}
