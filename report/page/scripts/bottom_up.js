// Turns a tree bottom-up. In full that can be many times the size, so paths that are very thin or
// deep are joined in OTHER.

const MAX_REVERSED_DEPTH = 1000, MAX_REVERSED_WIDTH = 20000;

// Each node with a weight of its own is the start of a path that leads up. The short paths of the
// overflow get nodes too, after the tree's.
function pathStarts(tree) {
  const {size, overflow} = tree, most = size + 1 + 2 * overflow.length / 3;
  const [fns, parents, nodes] = [0, 0, 0].map(() => new Int32Array(most)), amounts = new Float64Array(most);
  fns.set(tree.fn);
  parents.set(tree.parent);
  let count = 0, nodeCount = size;
  const addNode = (fn, parent) => (fns[nodeCount] = fn, parents[nodeCount] = parent, nodeCount++);
  for (let node = 1; node < size; node++)
    if (tree.self[node] && fns[node] !== OTHER) nodes[count] = node, amounts[count++] = tree.self[node];
  const unknownPath = addNode(OTHER, 0);
  for (let at = 0; at < overflow.length; at += 3) {
    const caller = overflow[at + 1];
    nodes[count] = addNode(overflow[at], caller === OTHER ? unknownPath : addNode(caller, unknownPath));
    amounts[count++] = overflow[at + 2];
  }
  return {fns, parents, nodes, amounts, count};
}

// A group is a node of the result. Its paths are a list, from `first` and linked by `next`.
class PathGroups {
  groupOf = new Array(functions.length).fill(null);

  constructor(tree) {
    Object.assign(this, pathStarts(tree));
    this.next = new Int32Array(this.count);
    for (let path = 0; path < this.count; path++) this.next[path] = path - 1;
    this.all = {fn: ROOT, depth: 0, total: tree.total[0], first: this.count - 1};
  }

  // Takes each of its paths one step up, and groups them by the function there.
  split({depth, first}) {
    const {fns, parents, nodes, amounts, next, groupOf} = this, groups = [];
    for (let path = first, following; path !== NONE; path = following) {
      following = next[path];
      const node = nodes[path], fn = fns[node];
      if (!node) continue;
      if (!groupOf[fn]) groups.push(groupOf[fn] = {fn, depth: depth + 1, total: 0, first: NONE});
      groupOf[fn].total += amounts[path];
      next[path] = groupOf[fn].first;
      groupOf[fn].first = path;
      nodes[path] = parents[node];
    }
    for (const group of groups) groupOf[group.fn] = null;
    return groups;
  }

  // Most groups have one path, whose nodes need no grouping. Returns whether this one has.
  appendSinglePath({depth, total, first}, numbers) {
    if (first === NONE || this.next[first] !== NONE) return false;
    for (let node = this.nodes[first], fn; node && fn !== OTHER; node = this.parents[node])
      numbers.push(fn = depth < MAX_REVERSED_DEPTH ? this.fns[node] : OTHER, ++depth, total);
    return true;
  }
}

function bottomUp(tree) {
  const paths = new PathGroups(tree), numbers = [], lightestFirst = (a, b) => a.total - b.total;
  for (const pending = [paths.all]; pending.length;) {
    const group = pending.pop(), kept = [];
    numbers.push(group.fn, group.depth, group.total);
    if (paths.appendSinglePath(group, numbers)) continue;
    const thinnest = group.depth < MAX_REVERSED_DEPTH ? tree.total[0] / MAX_REVERSED_WIDTH : Infinity;
    let joinedTotal = 0;
    for (const child of paths.split(group))
      if (child.total < thinnest || child.fn === OTHER) joinedTotal += child.total;
      else kept.push(child);
    if (joinedTotal) pending.push({fn: OTHER, depth: group.depth + 1, total: joinedTotal, first: NONE});
    if (kept.length > 1) kept.sort(lightestFirst);
    for (const child of kept) pending.push(child);
  }
  return new Tree(numbers, tree.overflow);
}
