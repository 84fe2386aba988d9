// What threads were doing in each step of the timeline, drawn and in words.

const firstStep = Math.floor(timeline?.fromNs / timeline?.stepNs);
const stepCount = Math.ceil(timeline?.toNs / timeline?.stepNs) - firstStep;

// From the bottom up, each with its number in STATES.
const LAYERS = [['running', 0], ['profiler', 3], ['runnable', 2], ['blocked', 1]];

// Where waits were not sampled, they are the gaps between a thread's first sample and its last.
const showsOffCpu = !timeline?.remark && !activities.some(({state}) => state === 1 || state === 2);

// Where a moment lies, from 0 to 1.
const placeOf = ns => (ns - timeline.fromNs) / (timeline.toNs - timeline.fromNs);

function visitSteps(track, visit) {
  const has = threadsOf(track), {cells} = timeline;
  for (let at = 0; at < cells.length; at += TIMELINE_FIELDS)
    if (has[cells[at + THREAD]]) visit(cells[at + STEP] - firstStep, activities[cells[at + ACTIVITY]], cells, at);
}

// A thread's track is full where all of a step is accounted for. That of several leaves out the blocked
// ones, and is full where most were at work.
function drawTrack(canvas, track) {
  const {clientWidth: width, clientHeight: height} = canvas.parentNode, pen = penFor(canvas, width, height);
  const {isThread} = tracks[track], layers = isThread ? LAYERS : LAYERS.slice(0, -1);
  // Steps are drawn a few at a time where they are thinner than this, which evens out the samples.
  const together = Math.ceil(3 * stepCount / (width || 1)), columnNs = together * timeline.stepNs;
  const columns = Array.from({length: Math.ceil(stepCount / together)}, () => [0, 0, 0, 0]);
  visitSteps(track, (step, {state}, cells, at) => columns[Math.floor(step / together)][state] += cells[at + SPENT_NS]);
  const sumOf = column => layers.reduce((sum, [, state]) => sum + column[state], 0);
  const full = isThread ? columnNs : Math.max(columnNs, largest(columns, sumOf));
  const edge = column => Math.round(width * placeOf(firstStep * timeline.stepNs + column * columnNs));
  if (isThread && showsOffCpu) {
    const from = edge(Math.max(0, columns.findIndex(sumOf))), to = edge(columns.findLastIndex(sumOf) + 1);
    pen.fillStyle = theme.off;
    pen.fillRect(from, 0, to - from, height);
  }
  columns.forEach((column, i) => {
    let bottom = height;
    for (const [colour, state] of layers) {
      const part = height * column[state] / Math.max(full, sumOf(column));
      pen.fillStyle = theme[colour];
      pen.fillRect(edge(i), bottom -= part, edge(i + 1) - edge(i), part);
    }
  });
}

// What took most of the step. For several threads, one that runs says more than those that wait.
function describeMoment(track, ns) {
  const wanted = Math.floor(ns / timeline.stepNs) - firstStep;
  let best = {score: 0, text: showsOffCpu ? 'not seen running; --wall would say where it waits' : 'no sample'};
  visitSteps(track, (step, {state, systemCall, fn}, cells, at) => {
    const score = cells[at + SPENT_NS] * (state && !tracks[track].isThread ? 1e-3 : 1);
    if (step !== wanted || score <= best.score) return;
    const where = fn ?? stacks[2 * cells[at + STACK]];
    best = {score, text: joined([joined([STATES[state], systemCall], ' in '), where && fitName(where, 60)], ': ')};
  });
  return best.text;
}
