// The profile that html.c put in the page, its trees, and how its figures read.
// The scripts in this folder are joined into one module, in the order that html.c lists them.

const profile = JSON.parse(document.getElementById('profile').textContent);

// Rows of `functions` that stand for no function.
const ROOT = 0, OTHER = 1, FIRST_FUNCTION = 3;
const NONE = -1;
const MAX_REVERSED_DEPTH = 1000, MAX_REVERSED_WIDTH = 20000;

const moduleNames = profile.modules.map(path => path.slice(path.lastIndexOf('/') + 1));

// A figure that was not measured is null.
const functions = profile.functions.map((row, index) => ({
  index, name: row[0], listed: Boolean(row[1]), module: row[2] ?? null, calls: row[3] ?? null,
  self: row[4] ?? null, total: row[5] ?? null, min: row[6] ?? null, max: row[7] ?? null,
  bytes: row[8] ?? null, live: row[9] ?? null, reason: row[10],
}));

function inUnits(amount, step, units) {
  let unit = 0;
  for (; unit + 1 < units.length && amount >= 999.5; unit++) amount /= step;
  const decimals = !unit || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
  return `${amount.toFixed(decimals)} ${units[unit]}`;
}

const counts = new Intl.NumberFormat('en-US');
const ifMeasured = format => figure => figure === null ? '\u2013' : format(figure);
const asCount = ifMeasured(count => counts.format(count));
const asTime = ifMeasured(ns => ns ? inUnits(ns, 1000, ['ns', '\u00b5s', 'ms', 's']) : '0');
const asBytes = ifMeasured(bytes => inUnits(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB']));
const asShare = ifMeasured(share => `${(100 * share).toFixed(1)}%`);
const asCountOf = noun => count => `${asCount(count)} ${noun}${count === 1 ? '' : 's'}`;

const WEIGHTS = {
  time: {title: 'Time', format: asTime},
  samples: {title: 'Samples', format: asCountOf('sample')},
  calls: {title: 'Calls', format: asCountOf('call')},
  bytes: {title: 'Allocated', format: asBytes, heap: true},
  live: {title: 'Live', format: asBytes, heap: true},
  peak: {title: 'At peak', format: asBytes, heap: true},
  allocations: {title: 'Allocations', format: asCountOf('allocation'), heap: true},
};

// Nodes are numbered so that each comes just before its descendants, which run up to its `end`.
class Tree {
  // `numbers` holds each node's function, depth and total. `overflow` holds the function, its caller
  // or OTHER, and the weight of each part of the OTHER nodes. If it has any, paths are lower bounds.
  constructor(numbers, overflow) {
    this.overflow = overflow;
    const size = this.size = numbers.length / 3;
    for (const field of ['fn', 'depth', 'parent', 'end']) this[field] = new Int32Array(size);
    for (const field of ['total', 'self', 'start']) this[field] = new Float64Array(size);
    const path = [];
    for (let node = 0; node < size; node++) {
      this.fn[node] = numbers[3 * node];
      const depth = this.depth[node] = numbers[3 * node + 1];
      this.total[node] = this.self[node] = numbers[3 * node + 2];
      while (path.length > depth) this.end[path.pop()] = node;
      const parent = this.parent[node] = depth ? path[depth - 1] : NONE;
      if (depth) {
        this.start[node] = this.start[parent] + this.total[parent] - this.self[parent];
        this.self[parent] -= this.total[node];
      }
      path.push(node);
    }
    for (const node of path) this.end[node] = size;
  }

  children(node) {
    const children = [];
    for (let at = node + 1; at < this.end[node]; at = this.end[at]) children.push(at);
    return children;
  }

  // The nodes whose function passes the test, less those that lie under another such node.
  outermost(test) {
    const nodes = [];
    for (let at = 1; at < this.size;) {
      const passes = test(this.fn[at]);
      if (passes) nodes.push(at);
      at = passes ? this.end[at] : at + 1;
    }
    return nodes;
  }

  // The bottom-up tree. In full it can be many times the size, so paths that are very thin or deep
  // are joined.
  reversed() {
    // The overflow's short paths get nodes of their own, after the tree's.
    const fns = Array.from(this.fn), parents = Array.from(this.parent);
    const addNode = (fn, parent) => (fns.push(fn), parents.push(parent) - 1);
    const all = {fn: ROOT, depth: 0, total: this.total[0], nodes: [], weights: []};
    this.self.forEach((self, node) => {
      if (self && fns[node] !== OTHER) all.nodes.push(node), all.weights.push(self);
    });
    const unknownPath = addNode(OTHER, 0);
    for (let at = 0; at < this.overflow.length; at += 3) {
      const [fn, caller, weight] = this.overflow.slice(at, at + 3);
      all.nodes.push(addNode(fn, caller === OTHER ? unknownPath : addNode(caller, unknownPath)));
      all.weights.push(weight);
    }
    const numbers = [];
    for (const pending = [all]; pending.length;) {
      const {fn, depth, total, nodes, weights} = pending.pop();
      numbers.push(fn, depth, total);
      const groups = new Map();
      nodes.forEach((node, i) => {
        if (!node) return;
        if (!groups.has(fns[node]))
          groups.set(fns[node], {fn: fns[node], depth: depth + 1, total: 0, nodes: [], weights: []});
        const group = groups.get(fns[node]);
        group.total += weights[i];
        group.nodes.push(parents[node]);
        group.weights.push(weights[i]);
      });
      const thinnest = depth < MAX_REVERSED_DEPTH ? this.total[0] / MAX_REVERSED_WIDTH : Infinity;
      const other = {fn: OTHER, depth: depth + 1, total: 0, nodes: []};
      const sorted = [...groups.values()].sort((a, b) => a.total - b.total);
      const isJoined = group => group.total < thinnest || group.fn === OTHER;
      for (const group of sorted) if (isJoined(group)) other.total += group.total;
      if (other.total) pending.push(other);
      for (const group of sorted) if (!isJoined(group)) pending.push(group);
    }
    return new Tree(numbers, this.overflow);
  }
}

const builtTrees = new Map();

function treeOf(weight, reverse = false) {
  const key = `${weight} ${reverse}`;
  const {nodes, overflow} = profile.trees[weight];
  if (!builtTrees.has(key))
    builtTrees.set(key, reverse ? treeOf(weight).reversed() : new Tree(nodes, overflow));
  return builtTrees.get(key);
}

// The callers and callees of a function, with the calls and time between them. Under a heap weight
// they also have `heap`, which is what was allocated beneath those calls.
function neighboursOf(fn, weight) {
  const callers = new Map(), callees = new Map();
  const entry = (side, index) =>
    side.get(index) ?? side.set(index, {index, calls: null, ns: null, heap: 0}).get(index);
  const {edges} = profile;
  for (let at = 0; at < edges.length; at += 4) {
    if (edges[at] !== fn && edges[at + 1] !== fn) continue;
    const figures = {calls: edges[at + 2], ns: edges[at + 3]};
    if (edges[at + 1] === fn) Object.assign(entry(callers, edges[at]), figures);
    if (edges[at] === fn) Object.assign(entry(callees, edges[at + 1]), figures);
  }
  if (WEIGHTS[weight]?.heap) {
    const tree = treeOf(weight);
    for (const node of tree.outermost(index => index === fn)) {
      entry(callers, tree.fn[tree.parent[node]]).heap += tree.total[node];
      for (const child of tree.children(node)) entry(callees, tree.fn[child]).heap += tree.total[child];
    }
  }
  return {callers: [...callers.values()], callees: [...callees.values()]};
}
