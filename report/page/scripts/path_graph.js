// The flame graph: call paths under one weight, top-down or bottom-up. See flame.js.

function pathGraph(state) {
  const figures = figuresOf(state), {weight, reverse} = state;
  const tree = reverse ? figures.reversed : figures.tree;
  const selfOf = node => tree.children(node).reduce((self, child) =>
    self + (functions[tree.fn[child]].waits ? tree.total[child] : 0), tree.self[node]);

  function figuresAt(node) {
    const isBound = tree.overflow.length && tree.fn[node] !== OTHER && tree.depth[node] > (reverse ? 1 : 0);
    const bound = isBound ? 'at least ' : '', hasSelf = !reverse && isFunction(tree.fn[node]);
    const amount = `${bound}${asAmount(weight, tree.total[node])} (${asShare(tree.total[node], figures.whole)})`;
    if (hasSelf) return `total ${amount}, self ${bound}${asAmount(weight, selfOf(node))}`;
    if (!reverse || !node) return amount;
    const top = fitName(tree.pathTo(node)[0], 30);
    return tree.depth[node] === 1 ? `self ${amount}` : `${amount} is self of ${top}, by this path`;
  }

  function whyEmpty() {
    if (!weight) return 'There are no call paths: the recording has neither samples nor the order of calls.';
    if (!figures.narrowed) return 'Nothing was recorded under this weight.';
    return state.to && timeline.remark ? `${timeline.remark}, and none is in this selection.` : 'No sample fell in this selection.';
  }

  return {
    tree,
    label: (node, columns) => fitName(tree.fn[node], columns),
    colour: node => diff ? changeColour(tree.fn[node], state) : functionColour(tree.fn[node]),
    describe: node => !tree.total[0]
      ? ['', whyEmpty()]
      : [functions[tree.fn[node]].name, joined([figuresAt(node), diff && describeChange(tree.fn[node], state)], '; ')],
    pathTo: node => tree.pathTo(node),
    nodeAt: path => tree.nodeLike(path),
  };
}
