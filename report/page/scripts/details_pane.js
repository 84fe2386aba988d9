// The pane beside the list: the chosen function's callers, callees and source, or the account of a call.

const neighbourTables = ['callers', 'callees'].map(side => {
  const table = new Table(find(`#${side}`), {
    onChoose: fn => isFunction(fn) && go({fn}),
    onSort: sort => table.show(table.columns, table.rows, sort),
  });
  return {side, table};
});

function showNeighbours(fn) {
  const figures = figuresOf(state), neighbours = figures.neighboursOf(fn);
  const hasTotal = figures.functionsWhole > 0, hasCalls = profile.hasCalls && !figures.narrowed;
  for (const {side, table} of neighbourTables)
    table.show([
      hasTotal && figureColumn('Total', 'total', WEIGHTS[figures.weight].format),
      hasCalls && figureColumn('Calls', 'calls', asCount),
      nameColumn(side === 'callers' ? 'Callers' : 'Callees'),
    ], neighbours[side].sort((a, b) => b.total - a.total || b.calls - a.calls),
    hasTotal && state.weight !== 'calls' ? 'total' : 'calls');
}

function summaryOf(fn) {
  const figures = figuresOf(state), {self, total, calls} = figures.of(fn);
  const amount = figure => `${asAmount(figures.weight, figure)} (${asShare(figure, figures.functionsWhole)})`;
  return joined([
    joined([calls !== null && counted(calls, 'call'), total !== null && `self ${amount(self)}, total ${amount(total)}`,
            fn.module !== null && `in ${moduleNames[fn.module]}`]),
    fn.max !== null && !figures.narrowed &&
      `A call: min ${asTime(fn.min)}, p50 ${asTime(fn.median)}, p99 ${asTime(fn.p99)}, max ${asTime(fn.max)}`,
    diff && describeChange(fn.index, state).replace(/^t/, 'T'),
    fn.reason && `Not fully probed: ${fn.reason}`,
  ], '\n');
}

// Without the text report's heading or margin.
const accountOf = ({account, isCrash}) => isCrash ? account.slice(2) : account.map(line => line.slice(3));

watch([...LIST_FIELDS, 'fn', 'side', 'call'], () => {
  const fn = functions[chosenFunction()], call = markedCalls[state.call], showsSource = state.side === 'source';
  list.mark(call ? call.index : chosenFunction());
  find('#details h2').textContent = call?.label ?? fn?.name ?? '';
  find('#details h2').dataset.remark = (call ?? fn)?.remark ?? '';
  find('#figures').textContent = fn ? summaryOf(fn) : '';
  showChoices(find('#sides'), fn ? [['neighbours', 'Callers and callees'], ['source', 'Source']] : [],
              state.side, side => go({side}));
  find('#neighbours').hidden = !fn || showsSource;
  if (fn && !showsSource) showNeighbours(fn.index);
  find('#source').replaceChildren(...fn && showsSource ? sourceOf(fn.index) : []);
  find('#account').replaceChildren(...paragraphs(call ? accountOf(call) : []));
  find('main').className = !call ? '' : call.isCrash ? 'of-crash' : 'of-call';
  find('#details .scroller').scrollTo(0, 0);
});
