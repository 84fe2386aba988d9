// The charts of one slow call or crash, from calls.c. See flame.js for what a graph is.

const WIDEST_LABEL = 60;

// By enum part_kind.
const PART_COLOURS = [undefined, 'running', 'wait', 'runnable', 'profiler', 'muted-box'];

// A row of the tree of --format slow.
const partOf = ([fn, depth, ns, isExact, calls, kind, state]) =>
  ({fn, depth, ns, isExact, calls, colour: PART_COLOURS[kind], label: state && `[${state}]`});

// One call, or a `run` of them with `inner` calls under those. See boxes.h.
const boxOf = ([fn, depth, run, inner, startNs, ns, label, edge]) => ({
  fn, depth, run, inner, startNs, ns, edge, colour: edge === 'unfinished' && 'fault-box',
  label: label ?? (fn === OTHER ? counted(run, 'call') : run > 1 ? `${asCount(run)} \u00d7 ${briefName(fn)}` : null),
});

const markedCalls = (profile.calls ?? []).map((call, index) =>
  ({ns: null, fromNs: call.toNs, parts: [], stack: [], ...call, index, remark: call.remark && `(${call.remark})`}));

function chartOf(rows, widths, describe) {
  const tree = new Tree(rows.flatMap((row, i) => [row.fn, row.depth, widths[i]]));
  return {
    tree,
    label: (node, columns) => rows[node].label ? cutText(rows[node].label, columns) : fitName(rows[node].fn, columns),
    colour: node => theme[rows[node].colour] ?? functionColour(rows[node].fn),
    describe: node => [rows[node].label ?? functions[rows[node].fn].name, describe(rows[node])],
    pathTo: node => node ? [node] : [],
    nodeAt: ([node]) => node < tree.size ? node : 0,
  };
}

// The last calls before a crash need not have one caller, so the crash is their root.
const boxesOf = call => [...call.isCrash ? [[ROOT, 0, 0, 0, null, null, call.label]] : [], ...call.boxes].map(boxOf);

const describeBox = box => joined([
  box.ns !== null && (box.run > 1 ? `${asTime(box.ns)} from the first to the last` : `total ${asTime(box.ns)}`),
  box.inner && `${counted(box.inner, 'call')} further down`,
  box.edge,
]);

// Each box gets room for its label, and for the boxes under it.
function labelWidths(boxes) {
  const widths = [], below = [];
  for (let i = boxes.length - 1; i >= 0; i--) {
    const {depth, label, fn} = boxes[i];
    widths[i] = Math.max(below[depth + 1] ?? 0, Math.min((label ?? briefName(fn)).length + 2, WIDEST_LABEL));
    below[depth + 1] = 0;
    below[depth] = (below[depth] ?? 0) + widths[i];
  }
  return widths;
}

const CHARTS = {
  time: {
    title: 'Calls over time',
    exists: call => !call.isCrash && call.boxes.length > 1 && boxesOf(call).every(box => box.ns !== null),
    make(call) {
      const boxes = boxesOf(call), chart = chartOf(boxes, boxes.map(box => box.ns || 1), box =>
        joined([describeBox(box), box.depth && `began after ${asTime(box.startNs)}`]));
      chart.tree.start.set(boxes.map(box => box.startNs));
      return chart;
    },
  },
  parts: {
    title: 'Where its time went',
    exists: call => call.parts.length > 1,
    make(call) {
      const parts = call.parts.map(partOf);
      parts[0].label = call.label;
      return chartOf(parts, parts.map(part => part.ns), part => joined([
        `total ${part.isExact ? '' : '~'}${asTime(part.ns)} (${asShare(part.ns, call.ns)})`,
        part.calls && counted(part.calls, 'call')]));
    },
  },
  order: {
    title: 'Calls in order',
    exists: call => call.boxes.length || !call.isCrash,
    make: call => chartOf(boxesOf(call), labelWidths(boxesOf(call)), box =>
      joined([describeBox(box), !box.depth && 'widths say nothing of time'], '; ')),
  },
  stack: {
    title: 'Its stack',
    exists: call => call.isCrash,
    make: ({stack}) => chartOf(stack.map((fn, depth) => ({fn: stack.at(-1 - depth), depth})), stack.map(() => 1),
      ({fn}) => moduleNames[functions[fn].module] ?? ''),
  },
};

const chartsOf = remembered(call => Object.keys(CHARTS).filter(name => CHARTS[name].exists(markedCalls[call])));
const chartName = ({call, chart}) => chartsOf(call).includes(chart) ? chart : chartsOf(call)[0];
const callChart = state => CHARTS[chartName(state)].make(markedCalls[state.call]);
