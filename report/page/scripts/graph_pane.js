// The graph's pane: which graph it has, its zoom, its status line, and the steps of a search through it.

const GRAPH_FIELDS = ['weight', 'reverse', 'compare', 'only', 'track', 'from', 'to', 'call', 'chart'];

const graphFor = remembered(state => state.call === NONE ? pathGraph(state) : callChart(state), 2);
const graphOf = state => graphFor(Object.fromEntries(GRAPH_FIELDS.map(name => [name, state[name]])));

const flame = new Flame(find('#flame'), {
  onPoint(node) {
    const atMatch = flame.matches?.[flame.tree.fn[flame.cursor]];
    const [name, figures] = flame.graph.describe(node !== NONE ? node : atMatch ? flame.cursor : flame.zoom);
    find('#status b').textContent = name;
    find('#status span').textContent = figures;
  },
  onZoom(node, followsCursor) {
    const zoom = flame.graph.pathTo(node), fn = flame.tree.fn[node];
    if (followsCursor) go({zoom}, 'cursor');
    else go(isFunction(fn) && state.call === NONE ? {zoom, fn} : {zoom});
  },
});

// The boxes that a search steps through, the widest first.
function matchingNodes(tree, search) {
  const matches = matchesOf(search);
  return !matches ? [] : tree.outermost(fn => matches[fn]).sort((a, b) => tree.total[b] - tree.total[a]);
}

// Goes to a match, by its number, which wraps around.
function goToMatch(search, number, gesture) {
  const graph = graphOf(state), nodes = matchingNodes(graph.tree, search);
  if (!nodes.length) return go({search, match: 0}, gesture);
  const match = (number + nodes.length) % nodes.length, fn = graph.tree.fn[nodes[match]];
  const zoom = graph.pathTo(flame.zoomShowing(nodes[match], 0));
  go({search, match, zoom, fn: isFunction(fn) ? fn : state.fn}, gesture);
}

function describeMatches(nodes) {
  const {tree} = flame, sum = nodes.reduce((all, node) => all + tree.total[node], 0);
  if (!nodes.length) return flame.matches.includes(1) ? 'Not in this graph' : 'No match';
  const hasShare = state.call === NONE && !state.reverse;
  return joined([`${asCount(Math.min(state.match + 1, nodes.length))} of ${asCount(nodes.length)}`,
    hasShare && `total ${tree.overflow.length ? 'at least ' : ''}${asShare(sum, figuresOf(state).whole)}`]);
}

function showRowsAbove() {
  const rows = Math.floor(flame.frame.scrollTop / ROW_HEIGHT);
  Object.assign(find('#above'), {hidden: rows < 2, textContent: `\u2191 ${rows} more`});
}

watch([...GRAPH_FIELDS, 'zoom'], () => {
  const graph = graphOf(state);
  flame.show(graph, graph.nodeAt(state.zoom));
  find('#reset').disabled = !flame.zoom;
  showRowsAbove();
});

watch([...GRAPH_FIELDS, 'zoom', 'search', 'match'], () => {
  const nodes = matchingNodes(flame.tree, state.search), node = nodes[Math.min(state.match, nodes.length - 1)];
  flame.matches = matchesOf(state.search);
  if (find('#search').value !== state.search) find('#search').value = state.search;
  find('#matched').value = flame.matches ? describeMatches(nodes) : '';
  find('#steps').hidden = !nodes.length;
  flame.cursor = flame.zoom;
  if (flame.tree.holds(flame.zoom, node)) flame.moveTo(node, true);
  flame.onPoint(NONE);
});

function resetZoom() {
  go({zoom: []});
  flame.show(flame.graph, 0);
  flame.draw();
  flame.onPoint(0);
}

flame.frame.addEventListener('scroll', showRowsAbove);
find('#above').onclick = () => flame.frame.scrollTop = 0;
find('#reset').onclick = resetZoom;
find('#search').oninput = ({target}) => goToMatch(target.value, 0, 'search');
find('#previous').onclick = () => goToMatch(state.search, state.match - 1, 'match');
find('#next').onclick = () => goToMatch(state.search, state.match + 1, 'match');
