// The keys that work anywhere. The timeline, the graph and the tables have their own arrows.

// Undoes one thing at a time, the smallest first.
function stepBack() {
  if (state.search) go({search: '', match: 0});
  else if (document.activeElement === find('#search')) flame.frame.focus();
  else if (flame.zoom) resetZoom();
  else if (state.call !== NONE) openCall(NONE);
  else if (isNarrowed(state)) go(WHOLE_RUN);
  else resetZoom();
}

const stepMatch = by => goToMatch(state.search, state.match + by, 'match');

const KEYS = {
  '/': () => (find('#search').select(), find('#search').focus()),
  '?': () => find('#about').showPopover(),
  n: () => stepMatch(1),
  N: () => stepMatch(-1),
  b: () => state.call === NONE && turnOver(),
  s: () => go({side: state.side === 'source' ? 'neighbours' : 'source'}),
  t: () => find('#tracks').focus(),
  g: () => flame.frame.focus(),
  l: () => list.focusRow(0),
  Escape: stepBack,
};

const SEARCH_KEYS = {
  Enter: event => stepMatch(event.shiftKey ? -1 : 1),
  ArrowDown: () => list.focusRow(0),
  Escape: stepBack,
};

for (let digit = 1; digit <= 9; digit++)
  KEYS[digit] = () => find(state.call === NONE ? '#weights' : '#charts').children[digit - 1]?.click();

document.onkeydown = event => {
  const act = (event.target === find('#search') ? SEARCH_KEYS : KEYS)[event.key];
  if (!act || event.ctrlKey || event.metaKey || event.altKey || find('#about:popover-open')) return;
  event.preventDefault();
  act(event);
};
