// The pane of lists: functions or their changes, waits, allocation sites, and slow calls.

const LIST_FIELDS = ['weight', 'compare', 'only', 'track', 'from', 'to', 'search', 'sort', 'list'];

const largest = (rows, value) => rows.reduce((most, row) => Math.max(most, value(row)), 1);

// A list has `columns`, `rows` and its `usualSort`. With `inOrder`, the rows already have that order.
function functionList() {
  const figures = figuresOf(state), {rows} = figures, {format} = WEIGHTS[figures.weight];
  const has = key => rows.some(row => (row[key] ?? null) !== null);
  const duration = (title, key) => has(key) && {...figureColumn(title, key, asTime), kind: 'minor'};
  const usualSort = has('self') && state.weight !== 'calls' ? 'self' : 'calls';
  return {
    rows, usualSort, inOrder: !figures.fromTree && usualSort === 'self',
    columns: [
      has('self') && shareColumn('Self %', row => row.self, figures.functionsWhole, largest(rows, row => row.self)),
      has('self') && figureColumn('Self', 'self', format),
      has('total') && figureColumn('Total', 'total', format),
      has('calls') && figureColumn('Calls', 'calls', asCount),
      duration('p50', 'median'), duration('p99', 'p99'), has('max') && figureColumn('Max', 'max', asTime),
      nameColumn('Function'),
      {title: 'Module', key: 'module', kind: 'module', value: row => moduleNames[functions[row.index].module] ?? null},
    ],
  };
}

const changeList = () => ({rows: changedRows(state), columns: diffColumns(state), usualSort: '', inOrder: true});

function waitList() {
  const {rows, whole} = waitsOf(state);
  return {rows, usualSort: 'ns', columns: [
    shareColumn('Share', row => row.ns, whole, largest(rows, row => row.ns)),
    figureColumn('Wall', 'ns', asTime),
    {title: 'System call', key: 'call', kind: 'word', value: row => row.systemCall},
    nameColumn('Waiting function'),
  ]};
}

const SITE_FIGURES = ['bytes', 'allocations', 'peak', 'live', 'lost'];

const siteList = () => ({
  rows: profile.sites, usualSort: SITE_FIGURES.includes(state.weight) ? state.weight : 'bytes',
  columns: [
    ...SITE_FIGURES.filter(key => profile.sites.some(site => site[key] !== null))
      .map(key => figureColumn(WEIGHTS[key].title, key, WEIGHTS[key].format)),
    profile.sites.some(site => site.kind !== 'heap') && {title: 'From', key: 'kind', kind: 'word origin', value: site => site.kind},
    {title: 'Site', key: 'name', kind: 'name', value: site => site.name, remark: site => site.position},
  ],
});

const causeOf = call => call.account.join('\n').match(/^ +cause +(.*)/m)?.[1] ?? null;

const callList = () => ({rows: markedCalls, usualSort: '', columns: [
  figureColumn('Took', 'ns', asTime),
  figureColumn('Began', 'began', asTime, call => call.isCrash ? null : call.fromNs),
  {title: markedCalls.every(call => call.isCrash) ? 'Signal' : 'Call', key: 'name', kind: 'name', value: call => call.label, remark: call => call.remark},
  {title: 'Cause', key: 'cause', kind: 'cause', value: causeOf},
].filter(column => markedCalls.some(call => column.value(call) !== null))});

const openCall = call => go({call, zoom: [], ...(call === NONE) !== (state.call === NONE) && {sort: ''}});
const listName = () => state.call === NONE ? state.list : 'calls';

const list = new Table(find('#list table'), {
  onChoose: index => state.call !== NONE ? openCall(index) : isFunction(index) && go({fn: index}),
  onSort: sort => go({sort}),
});

// The function that the state names, or else the first of the list.
const chosenFunction = () =>
  state.call !== NONE ? NONE : state.fn !== NONE ? state.fn : list.rows.find(row => isFunction(row.index))?.index ?? NONE;

function showTabs() {
  const crashes = markedCalls.filter(call => call.isCrash).length;
  const callsTitle = joined([crashes && 'Crash', markedCalls.length > crashes && 'Slow calls'], ', ');
  showChoices(find('#lists'), [
    ['functions', diff ? 'Changes' : 'Functions'], waitRows.size && !diff && ['waits', 'Waits'],
    profile.sites && ['sites', 'Allocation sites'], callsTitle && ['calls', callsTitle],
  ].filter(Boolean), listName(), name => name === 'calls' ? openCall(0)
    : go({list: name, sort: '', ...state.call !== NONE && {call: NONE, zoom: []}}));
}

let shownList;

watch([...LIST_FIELDS, 'call'], () => {
  const name = listName(), key = JSON.stringify([name, LIST_FIELDS.map(field => state[field])]);
  if (key === shownList) return;
  shownList = key;
  const {columns, rows, usualSort, inOrder} =
    {functions: diff ? changeList : functionList, waits: waitList, sites: siteList, calls: callList}[name]();
  const matches = name !== 'calls' && matchesOf(state.search);
  const isKnown = columns.some(column => column && [column.key, `-${column.key}`].includes(state.sort));
  list.show(columns, matches ? rows.filter(row => matches[row.index] || matches[row.leaf]) : rows,
            isKnown ? state.sort : usualSort, inOrder && !isKnown);
  find('#list .empty').hidden = list.rows.length > 0;
  find('#list .scroller').scrollTop = 0;
  showTabs();
});
