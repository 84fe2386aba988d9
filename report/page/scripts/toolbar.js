// The buttons that choose the graph.

// Only samples can be narrowed, so any other weight ends a selection.
const chooseWeight = weight => go({weight, ...!isSampled(weight) && WHOLE_RUN});
const turnOver = () => go({reverse: !state.reverse, zoom: []});

watch(['weight', 'reverse', 'only', 'compare', 'call', 'chart'], () => {
  const inCall = state.call !== NONE;
  showChoices(find('#weights'), inCall ? [] : weights.map(weight => [weight, WEIGHTS[weight].title]),
              state.weight, chooseWeight, 1);
  showChoices(find('#only'), inCall || diff || !waitRows.size ? [] : [['', 'All'], ['computing', 'Computing'], ['waiting', 'Waiting']],
              state.only, only => go({only}));
  showChoices(find('#compare'), diff?.hasTime ? [['self', 'Change in self'], ['total', 'Change in total']] : [],
              state.compare, compare => go({compare}));
  showChoices(find('#charts'), inCall ? chartsOf(state.call).map(name => [name, CHARTS[name].title]) : [],
              inCall && chartName(state), chart => go({chart, zoom: []}), 1);
  Object.assign(find('#reverse'), {hidden: inCall, ariaPressed: state.reverse});
  find('#close-call').hidden = !inCall;
});

find('#reverse').onclick = turnOver;
find('#close-call').onclick = () => openCall(NONE);
