// The samples of a selection: a track, a range of time, and computing or waiting. samples.c has summed
// them for the whole run, and for each step of the timeline.

const {stacks, sums, timeline} = profile;

// The fields of a cell. Only those of the timeline have the last two.
const THREAD = 0, STACK = 1, ACTIVITY = 2, COUNT = 3, NS = 4, STEP = 5, SPENT_NS = 6;
const SUM_FIELDS = 5, TIMELINE_FIELDS = 7;

// As enum sample_state.
const STATES = ['running', 'blocked', 'waiting for a core', 'in the profiler'];

const waitRows = new Map();

// `fn` is the program's function that waits, and `leaf` the row that stands for the wait in a graph.
const activities = profile.activities.map(([state, systemCall, fn]) => {
  const isWait = profile.wall && systemCall !== null;
  if (isWait && !waitRows.has(systemCall))
    waitRows.set(systemCall, addFunction(`[blocked in ${systemCall}]`, {waits: true}).index);
  return {state, systemCall, fn, leaf: isWait ? waitRows.get(systemCall) : NONE};
});

// The one weight that can be narrowed, if any.
const sampleWeight = !sums.length ? undefined : profile.trees.time ? 'samples' : 'time';
const isSampled = weight => !profile.trees[weight];

// Calls `visit` with the cells, and the offset of each one that is selected.
function visitSamples({track, from, to, only}, visit) {
  const [cells, fields] = to ? [timeline.cells, TIMELINE_FIELDS] : [sums, SUM_FIELDS];
  const has = threadsOf(track), first = Math.floor(from / timeline?.stepNs), end = to / timeline?.stepNs;
  for (let at = 0; at < cells.length; at += fields)
    if (has[cells[at + THREAD]] && cells[at + STACK] &&
        (!to || (cells[at + STEP] >= first && cells[at + STEP] < end)) &&
        (!only || (only === 'waiting') === (activities[cells[at + ACTIVITY]].leaf !== NONE)))
      visit(cells, at);
}

// With `inFocus`, paths start at their outermost listed function.
function sampledTree(weight, selection, inFocus) {
  const fns = [ROOT], parents = [NONE], selves = [0], known = new Map();
  const addNode = (parent, fn) => (fns.push(fn), parents.push(parent), selves.push(0) - 1);
  const childOf = (parent, fn) => {
    const key = parent * functions.length + fn;
    if (!known.has(key)) known.set(key, addNode(parent, fn));
    return known.get(key);
  };
  // A stack is its function and the stack above it. Stack 0 is the root.
  const nodes = new Int32Array(stacks.length / 2).fill(NONE, 1), unplaced = [];
  const nodeOf = stack => {
    for (; nodes[stack] === NONE; stack = stacks[2 * stack + 1]) unplaced.push(stack);
    let node = nodes[stack];
    while (unplaced.length) {
      const fn = stacks[2 * (stack = unplaced.pop())];
      if (!inFocus) node = addNode(node, fn);
      else if (node || functions[fn].listed) node = childOf(node, fn);
      nodes[stack] = node;
    }
    return node;
  };
  const field = weight === 'time' ? NS : COUNT;
  visitSamples(selection, (cells, at) => {
    const node = cells[at + field] && nodeOf(cells[at + STACK]), {leaf} = activities[cells[at + ACTIVITY]];
    const end = node && leaf !== NONE ? childOf(node, leaf) : node;
    if (end) selves[end] += cells[at + field];
  });
  return Tree.fromParents(fns, parents, selves);
}

// The rows of the Waits table of the text report. Their shares are of the `whole` sampled time of the
// track and the range, whatever the graph shows.
function waitsOf(selection) {
  const rows = new Map();
  let whole = 0;
  visitSamples({...selection, only: ''}, (cells, at) => {
    const {systemCall, fn, leaf} = activities[cells[at + ACTIVITY]];
    whole += cells[at + NS];
    if (leaf === NONE) return;
    const key = `${fn} ${systemCall}`;
    if (!rows.has(key)) rows.set(key, {index: fn, leaf, systemCall, ns: 0});
    rows.get(key).ns += cells[at + NS];
  });
  return {rows: [...rows.values()].filter(row => row.ns), whole};
}
