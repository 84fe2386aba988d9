// Turns a tree bottom-up. In full that can be many times the size, so paths that are very thin or
// deep are joined in OTHER.

const MAX_REVERSED_DEPTH = 1000, MAX_REVERSED_WIDTH = 20000;

// The nodes with a weight of their own, from which paths lead up. The short paths of the overflow get
// nodes too, after the tree's.
function pathEnds(tree) {
  const fns = Array.from(tree.fn), parents = Array.from(tree.parent), nodes = [], amounts = [];
  const addNode = (fn, parent) => (fns.push(fn), parents.push(parent) - 1);
  for (let node = 1; node < tree.size; node++)
    if (tree.self[node] && fns[node] !== OTHER) nodes.push(node), amounts.push(tree.self[node]);
  const unknownPath = addNode(OTHER, 0), {overflow} = tree;
  for (let at = 0; at < overflow.length; at += 3) {
    const caller = overflow[at + 1];
    nodes.push(addNode(overflow[at], caller === OTHER ? unknownPath : addNode(caller, unknownPath)));
    amounts.push(overflow[at + 2]);
  }
  return {fns, parents, nodes, amounts};
}

function bottomUp(tree) {
  const {fns, parents, nodes, amounts} = pathEnds(tree);
  // The paths that a node of the result stands for are a list, linked by `next`.
  const next = Int32Array.from(nodes, (_, path) => path - 1);
  const groupOf = new Array(functions.length).fill(null), numbers = [];
  const lightestFirst = (a, b) => a.total - b.total;
  for (const pending = [{fn: ROOT, depth: 0, total: tree.total[0], first: nodes.length - 1}]; pending.length;) {
    const {fn, depth, total, first} = pending.pop(), groups = [];
    numbers.push(fn, depth, total);
    for (let path = first, following; path !== NONE; path = following) {
      following = next[path];
      const node = nodes[path];
      if (!node) continue;
      let group = groupOf[fns[node]];
      if (!group) groups.push(group = groupOf[fns[node]] = {fn: fns[node], depth: depth + 1, total: 0, first: NONE});
      group.total += amounts[path];
      next[path] = group.first;
      group.first = path;
      nodes[path] = parents[node];
    }
    const thinnest = depth < MAX_REVERSED_DEPTH ? tree.total[0] / MAX_REVERSED_WIDTH : Infinity;
    const kept = [];
    let joinedTotal = 0;
    for (const group of groups) {
      groupOf[group.fn] = null;
      if (group.total < thinnest || group.fn === OTHER) joinedTotal += group.total;
      else kept.push(group);
    }
    if (joinedTotal) pending.push({fn: OTHER, depth: depth + 1, total: joinedTotal, first: NONE});
    if (kept.length > 1) kept.sort(lightestFirst);
    for (const group of kept) pending.push(group);
  }
  return new Tree(numbers, tree.overflow);
}
