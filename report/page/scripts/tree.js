// A tree of call paths. Each node comes just before its descendants, which run up to its `end`.

class Tree {
  // `numbers` holds each node's function, depth and total. `overflow` holds the function, its caller
  // or OTHER, and the weight of each part of the OTHER nodes. If it has any, paths are lower bounds.
  constructor(numbers, overflow = []) {
    const size = numbers.length / 3;
    const [fn, depth, parent, end] = [0, 0, 0, 0].map(() => new Int32Array(size));
    const [total, self, start] = [0, 0, 0].map(() => new Float64Array(size));
    Object.assign(this, {size, overflow, fn, depth, parent, end, total, self, start});
    for (let node = 0; node < size; node++) {
      fn[node] = numbers[3 * node];
      depth[node] = numbers[3 * node + 1];
      total[node] = self[node] = numbers[3 * node + 2];
      let above = node - 1;
      for (; above !== NONE && depth[above] >= depth[node]; above = parent[above]) end[above] = node;
      parent[node] = above;
      if (above === NONE) continue;
      start[node] = start[above] + total[above] - self[above];
      self[above] -= total[node];
    }
    for (let node = size - 1; node !== NONE; node = parent[node]) end[node] = size;
  }

  // From nodes that each come after their parent. Children are put heaviest first.
  static fromParents(fns, parents, selves) {
    const totals = Float64Array.from(selves), numbers = [];
    const [first, next, depths] = [0, 0, 0].map(() => new Int32Array(fns.length));
    for (let node = fns.length - 1; node > 0; node--) {
      totals[parents[node]] += totals[node];
      next[node] = first[parents[node]];
      first[parents[node]] = node;
    }
    const lightestFirst = (a, b) => totals[a] - totals[b] || b - a;
    for (const pending = [0]; pending.length;) {
      const node = pending.pop(), children = [];
      numbers.push(fns[node], depths[node], totals[node]);
      for (let child = first[node]; child; child = next[child]) children.push(child);
      if (children.length > 1) children.sort(lightestFirst);
      for (const child of children) depths[child] = depths[node] + 1, pending.push(child);
    }
    return new Tree(numbers);
  }

  children(node) {
    const children = [];
    for (let at = node + 1; at < this.end[node]; at = this.end[at]) children.push(at);
    return children;
  }

  holds(node, descendant) {
    return descendant >= node && descendant < this.end[node];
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

  // The functions from the root, which is left out, to the node.
  pathTo(node) {
    const path = [];
    for (; node > 0; node = this.parent[node]) path.push(this.fn[node]);
    return path.reverse();
  }

  // The node with this path, or else the one most like it. Trees by different weights differ in their
  // paths: only samples see the C library and inlined functions, and only calls see a tail call.
  nodeLike(path) {
    let exact = 0;
    for (const fn of path) exact = this.children(exact).find(child => this.fn[child] === fn) ?? NONE;
    if (exact !== NONE && this.depth[exact] === path.length) return exact;
    const places = new Int32Array(functions.length), likeness = new Int32Array(this.size);
    path.forEach((fn, i) => places[fn] = i + 1);
    let best = 0;
    for (let node = 1; node < this.size; node++) {
      const place = places[this.fn[node]];
      likeness[node] = likeness[this.parent[node]] + (place ? 1 : -1);
      if (place && (place - places[this.fn[best]] || likeness[node] - likeness[best] ||
                    this.total[node] - this.total[best]) > 0) best = node;
    }
    return best;
  }
}
