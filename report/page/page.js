// Joins the controls, the flame graph and the tables.

const find = selector => document.querySelector(selector);
const paragraphs = texts => texts.map(text => element('p', {}, text));
const weights = Object.keys(profile.trees);
const listed = functions.filter(fn => fn.listed);
const state = {weight: undefined, reverse: Boolean(profile.reverse), chosen: NONE};

const flame = new Flame(find('#flame'), {
  onPoint: describeNode,
  onZoom(node) {
    find('#reset').disabled = !node;
    if (flame.tree.fn[node] >= FIRST_FUNCTION) choose(flame.tree.fn[node]);
  },
});
const table = new Table(find('#functions table'), choose);
const [callers, callees] = ['#callers', '#callees'].map(id => new Table(find(id), index => {
  choose(index);
  find(`${id} tbody tr`)?.focus();
}));

function describeNode(node) {
  const {tree} = flame;
  if (node === NONE) node = flame.zoom;
  const {format} = WEIGHTS[state.weight] ?? {};
  const own = node && !state.reverse ? `, self ${format(tree.self[node])}` : '';
  const isBound = tree.overflow.length && tree.fn[node] !== OTHER && tree.depth[node] > (state.reverse ? 1 : 0);
  find('#status b').textContent = tree.total[0] ? functions[tree.fn[node]].name : '';
  find('#status span').textContent = tree.total[0]
    ? `${isBound ? 'at least ' : ''}${format(tree.total[node])} (${asShare(tree.total[node] / tree.total[0])})${own}`
    : 'Nothing was recorded under this weight.';
}

function showNeighbours() {
  const {heap, title, format} = WEIGHTS[state.weight] ?? {};
  const time = profile.totalNs && {title: 'Time', value: row => row.ns, format: asTime};
  const calls = profile.hasCalls && {title: 'Calls', value: row => row.calls, format: asCount};
  const figures = [heap && {title, value: row => row.heap, format}, time, calls].filter(Boolean);
  const neighbours = neighboursOf(state.chosen, state.weight);
  for (const [side, heading, rows] of [[callers, 'Callers', neighbours.callers],
                                       [callees, 'Callees', neighbours.callees]]) {
    const columns = [...figures, nameColumn(heading)];
    side.setColumns(columns, (state.weight === 'calls' && calls) || columns[0]);
    side.show(rows.sort((a, b) => b.ns - a.ns || b.calls - a.calls));
  }
}

function choose(index) {
  if (index < FIRST_FUNCTION) return;
  const fn = functions[index];
  state.chosen = flame.chosen = index;
  find('#details h2').textContent = fn.name;
  find('#details > p').textContent = [
    [fn.calls !== null && asCountOf('call')(fn.calls),
     fn.total !== null && `self ${asTime(fn.self)}, total ${asTime(fn.total)}`,
     fn.module !== null && `in ${moduleNames[fn.module]}`].filter(Boolean).join(', '),
    fn.reason && `Not fully probed: ${fn.reason}`,
  ].filter(Boolean).join('\n');
  table.mark(index);
  showNeighbours();
  flame.draw();
}

function search() {
  const wanted = find('#search').value.trim().toLowerCase();
  const matches = flame.matches = !wanted ? null : functions.map(fn =>
    fn.index >= FIRST_FUNCTION && (fn.lowerCase ??= fn.name.toLowerCase()).includes(wanted));
  table.show(matches ? listed.filter(fn => matches[fn.index]) : listed);
  find('#functions').scrollTop = 0;
  showMatched();
  flame.draw();
}

function showMatched() {
  const {matches} = flame, parts = [];
  if (matches) {
    parts.push(asCountOf('function')(table.rows.length));
    const tree = state.weight && treeOf(state.weight);
    if (tree?.total[0]) {
      const sum = tree.outermost(index => matches[index]).reduce((all, node) => all + tree.total[node], 0);
      parts.push(`${tree.overflow.length ? 'at least ' : ''}${asShare(sum / tree.total[0])} with their callees`);
    }
  }
  find('#matched').value = parts.join(', ');
}

function view(weight, reverse = state.reverse) {
  if (!weight) return;
  Object.assign(state, {weight, reverse});
  weights.forEach((each, i) => find('#weights').children[i].ariaPressed = each === weight);
  find('#reverse').ariaPressed = reverse;
  find('#reset').disabled = true;
  flame.show(treeOf(weight, reverse));
  describeNode(0);
  showMatched();
  if (state.chosen !== NONE) showNeighbours();
}

function setUpTable() {
  const field = (title, key, format) => ({title, format, value: fn => fn[key]});
  const columns = [
    {title: 'Self %', kind: 'share', format: asShare,
     fullBar: listed.reduce((most, fn) => Math.max(most, fn.self), 1) / profile.totalNs,
     value: fn => fn.self === null ? null : fn.self / profile.totalNs},
    field('Self', 'self', asTime), field('Total', 'total', asTime), field('Calls', 'calls', asCount),
    field('Min', 'min', asTime), field('Max', 'max', asTime),
    field('Allocated', 'bytes', asBytes), field('Live', 'live', asBytes),
  ].filter(column => listed.some(fn => column.value(fn) !== null));
  columns.push(nameColumn('Function'),
               {title: 'Module', kind: 'module', value: fn => moduleNames[fn.module] ?? null});
  listed.sort((a, b) => b.calls - a.calls);
  table.setColumns(columns, columns[0]);
  table.show(listed);
}

function setUpTheme() {
  const preference = matchMedia('(prefers-color-scheme: dark)');
  const setDark = dark => {
    document.documentElement.classList.toggle('dark', dark);
    flame.draw();
  };
  preference.onchange = () => setDark(preference.matches);
  find('#theme').onclick = () => setDark(undefined);
  setDark(preference.matches);
}

function pressKey(event) {
  const box = find('#search');
  if (event.ctrlKey || event.metaKey || event.altKey || find('#about:popover-open')) return;
  if (event.key === 'Escape' && box.value) box.value = '', search();
  else if (event.key === 'Escape') box.blur(), flame.zoomTo(0);
  else if (event.target === box && ['Enter', 'ArrowDown'].includes(event.key)) {
    table.body.rows[0]?.focus();
    table.body.rows[0]?.click();
  } else if (event.target === box) return;
  else if (event.key === '/') box.select(), box.focus();
  else if (event.key === 'b') view(state.weight, !state.reverse);
  else if (/^[1-9]$/.test(event.key)) view(weights[event.key - 1]);
  else return;
  event.preventDefault();
}

const [title, summary, ...overview] = profile.overview;
document.title = find('#title').textContent = find('#title').title = title;
find('#summary').textContent = summary;
find('#overview').append(...paragraphs(overview));
find('#warnings').append(...paragraphs(profile.warnings));
find('#weights').append(...weights.map(weight =>
  element('button', {onclick: () => view(weight)}, WEIGHTS[weight].title)));
find('#reverse').onclick = () => view(state.weight, !state.reverse);
find('#reset').onclick = () => flame.zoomTo(0);
find('#search').oninput = search;
document.onkeydown = pressKey;

setUpTheme();
setUpTable();
view(weights.includes(profile.weight) ? profile.weight
  : weights.find(weight => profile.trees[weight].nodes.length > 3) ?? weights[0]);
describeNode(0);
choose(table.rows[0]?.index ?? NONE);
document.body.dataset.ready = true;
