// The figures under one weight and selection. Those of the whole run's time and calls are the
// profile's own. The others are read off a tree, by the rules of report/profile/totals.c.

const selectionOf = ({track, from, to, only}) => ({track, from, to, only});
const isNarrowed = ({track, to, only}) => Boolean(track || to || only);

// Each function's self and total. Recursion counts once, and a wait is part of its caller's self.
function functionsIn(tree) {
  const self = new Float64Array(functions.length), total = new Float64Array(functions.length);
  const countedUpTo = new Int32Array(functions.length);
  for (let node = 1; node < tree.size; node++) {
    const fn = tree.fn[node];
    self[functions[fn].waits ? tree.fn[tree.parent[node]] : fn] += tree.self[node];
    if (node < countedUpTo[fn]) continue;
    total[fn] += tree.total[node];
    countedUpTo[fn] = tree.end[node];
  }
  return {self, total};
}

class Figures {
  constructor(weight, selection) {
    this.narrowed = isNarrowed(selection);
    this.fromTree = this.narrowed || !['time', 'calls', undefined].includes(weight);
    if (weight && isSampled(weight)) {
      this.paths = sampledTree(weight, selection, false);
      this.tree = profile.hasFocus ? sampledTree(weight, selection, true) : this.paths;
    } else {
      const {nodes, overflow} = profile.trees[weight] ?? {nodes: [ROOT, 0, 0]};
      this.tree = this.paths = new Tree(nodes, overflow);
    }
    // What shares are of. A focus does not change it.
    this.whole = profile.hasFocus && !isSampled(weight) ? profile.wholes[weight] : this.paths.total[0];
    // The unit of `of` and `neighboursOf`. Calls have a column of their own.
    this.weight = this.fromTree ? weight : 'time';
    this.functionsWhole = this.fromTree ? this.whole : profile.wholes.time ?? 0;
  }

  get reversed() {
    return this.bottomUp ??= bottomUp(this.tree);
  }

  // Calls are not known for a selection.
  of(fn) {
    if (!this.fromTree) return fn;
    const {self, total} = this.sums ??= functionsIn(this.paths), {index} = fn;
    return {index, self: self[index], total: total[index], calls: this.narrowed ? null : fn.calls};
  }

  get rows() {
    return this.madeRows ??= !this.fromTree ? listedFunctions
      : listedFunctions.map(fn => this.of(fn)).filter(row => row.total);
  }

  // The callers and callees of a function, with the calls between them, and the total of those calls.
  neighboursOf(fn) {
    const callers = new Map(), callees = new Map(), {edges} = profile, tree = this.paths;
    const entry = (side, index) => side.get(index) ??
      side.set(index, {index, calls: null, total: null, countedUpTo: 0}).get(index);
    const addEdge = (row, at) =>
      Object.assign(row, {calls: edges[at + 2], total: this.fromTree ? null : edges[at + 3]});
    for (let at = 0; at < edges.length && !this.narrowed; at += 4) {
      if (edges[at + 1] === fn) addEdge(entry(callers, edges[at]), at);
      else if (edges[at] === fn) addEdge(entry(callees, edges[at + 1]), at);
    }
    const addNode = (row, node) => {
      if (node < row.countedUpTo) return;
      row.total += tree.total[node];
      row.countedUpTo = tree.end[node];
    };
    for (let node = 1; node < tree.size && this.fromTree; node++) {
      const caller = tree.fn[tree.parent[node]], callee = tree.fn[node];
      if (callee === fn) addNode(entry(callers, caller), node);
      else if (caller === fn && !functions[callee].waits) addNode(entry(callees, callee), node);
    }
    return {callers: [...callers.values()], callees: [...callees.values()]};
  }
}

const figuresFor = remembered((weight, selection) => new Figures(weight ?? undefined, selection));
const figuresOf = state => figuresFor(state.weight, selectionOf(state));
