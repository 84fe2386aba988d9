// With --diff: the rows of the text report's table, and the colours of the graph. See changes.c.

const diff = profile.diff;

// `base` and `now` are null where a figure cannot be compared.
const changeOf = (base, now, isNoise) => ({base, now, by: now === null ? null : now - base, isNoise: Boolean(isNoise)});

const diffRows = diff?.rows.map(([fn, name, ...figures]) => ({
  index: fn ?? addFunction(name).index, name,
  self: changeOf(...figures.slice(0, 3)), total: changeOf(...figures.slice(3, 6)),
  calls: changeOf(...figures.slice(6, 8)), remark: figures[8],
}));

// Clones and namesakes share a row.
const diffRowOf = new Map(diffRows?.map(row => [row.index, row]));
for (let at = 0; at < diff?.members.length; at += 2) diffRowOf.set(diff.members[at], diffRows[diff.members[at + 1]]);

const comparedIn = state => state.weight === 'calls' || !diff.hasTime ? 'calls' : state.compare;

function asChange({by, isNoise}, format) {
  if (!by) return by === null ? format(null) : '=';
  return `${isNoise ? '~' : ''}${by > 0 ? '+' : '\u2212'}${format(Math.abs(by))}`;
}

function describeChange(fn, state) {
  const key = comparedIn(state), change = diffRowOf.get(fn)?.[key], format = key === 'calls' ? asCount : asTime;
  if (!change || change.by === null) return '';
  return `${fn === ROOT ? 'in all' : `the function's ${key}`}: ${format(change.base)} to ${format(change.now)} (${asChange(change, format)})`;
}

const largestChange = remembered(key =>
  diffRows.slice(1).reduce((most, row) => row[key].isNoise ? most : Math.max(most, Math.abs(row[key].by)), 1));

// Red for more and blue for less, the stronger the larger the function's change.
function changeColour(fn, state) {
  const key = comparedIn(state), change = fn !== ROOT && diffRowOf.get(fn)?.[key];
  if (!change?.by || change.isNoise) return theme['muted-box'];
  const strength = 0.25 + 0.75 * Math.sqrt(Math.abs(change.by) / largestChange(key));
  const lightness = Number(theme['box-lightness']), plain = lightness > 50 ? 93 : 19;
  return `hsl(${change.by > 0 ? 4 : 210} ${45 + 40 * strength}% ${plain + (lightness - plain) * 1.25 * strength}%)`;
}

function diffColumns({compare}) {
  const change = (title, key, format) => ({
    ...figureColumn(title, `${key}-change`, format, row => row[key].by), text: row => asChange(row[key], format),
    tone: row => !row[key].by || row[key].isNoise ? 'faint' : row[key].by > 0 ? 'more' : 'less',
  });
  return [
    diff.hasTime && figureColumn(`Base ${compare}`, 'base', asTime, row => row[compare].base),
    diff.hasTime && figureColumn(`Now ${compare}`, 'now', asTime, row => row[compare].now),
    diff.hasTime && change('Change', compare, asTime),
    diff.hasCalls && figureColumn('Calls now', 'calls', asCount, row => row.calls.now),
    diff.hasCalls && change('Change in calls', 'calls', asCount),
    {...nameColumn('Function'), value: row => row.name, remark: row => row.remark},
  ];
}

// Only what changed, in the text report's order, after the sums.
const changedRows = ({compare}) => [diffRows[0], ...diff.orders[compare].map(row => diffRows[row])];
