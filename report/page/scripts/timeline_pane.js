// The timeline: a row for each track, with marks for slow calls and crashes.

const AXIS_LABEL_WIDTH = 90;

const lanes = [];

function markFor(call) {
  const mark = element('button', {
    className: call.isCrash ? 'mark crash' : 'mark', tabIndex: -1,
    title: joined([call.label, call.ns && asTime(call.ns)], ': '),
    onpointerdown: event => event.stopPropagation(),
    onclick: () => openCall(call.index),
  });
  mark.dataset.call = call.index;
  mark.style.setProperty('--from', placeOf(call.fromNs));
  mark.style.setProperty('--to', placeOf(call.toNs));
  return mark;
}

function trackRow(track, index) {
  const has = new Set(track.threads), marks = markedCalls.filter(call => has.has(call.thread) && call.toNs !== null);
  const lane = element('div', {className: 'lane'}, element('canvas', {width: 0, height: 0}), ...marks.map(markFor));
  lanes.push(Object.assign(lane, {track: index}));
  const name = element('button', {
    className: track.isIndented ? 'label indented' : 'label', tabIndex: -1, title: joined([track.title, track.id], ' '),
    onclick: () => select({track: state.track === index ? 0 : index}),
  }, element('span', {}, track.title), element('small', {}, track.id ?? ''));
  return element('div', {className: 'track'}, name, lane);
}

// At round moments, as many as there is room for.
function drawAxis() {
  const {fromNs, toNs} = timeline, least = (toNs - fromNs) * AXIS_LABEL_WIDTH / (find('#axis').clientWidth || 1);
  const gap = [1, 2, 5, 10].map(digit => digit * 10 ** Math.floor(Math.log10(least))).find(ns => ns >= least);
  const ticks = [];
  for (let ns = Math.ceil(fromNs / gap) * gap; ns < toNs - least / 2; ns += gap) {
    ticks.push(element('span', {}, ns ? asMoment(ns).replace(/m?s/, ' $&') : '0'));
    ticks.at(-1).style.left = `${100 * placeOf(ns)}%`;
  }
  find('#axis').replaceChildren(...ticks);
}

// Lanes are drawn when they come into view.
const laneWatcher = new IntersectionObserver(entries => {
  for (const {target, isIntersecting} of entries)
    if (isIntersecting) drawTrack(target.firstChild, target.track), laneWatcher.unobserve(target);
});

function drawTimeline() {
  if (!lanes.length) return;
  drawAxis();
  if (growth) drawGrowth();
  laneWatcher.disconnect();
  for (const lane of lanes) laneWatcher.observe(lane);
}

function describeSelection() {
  const {from, to, track} = state, {option, title, id} = tracks[track];
  if (!to && !track) return joined([timeline.cells.length && 'Drag to select a range',
    tracks[0].leftOut && `${asCount(tracks[0].leftOut)} quiet rows are left out`, timeline.remark], '. ');
  return joined([
    joined([to && `${asTime(to - from)} selected`, track && `${to ? 'only' : 'Only'} ${title} ${id}`]),
    to && timeline.remark,
    profile.hasCalls && `For its calls: cygreport ${joined([to && `--from ${asMoment(from)} --to ${asMoment(to)}`, track && option], ' ')}`,
  ], '. ');
}

function showSelection() {
  const frame = find('#tracks');
  frame.classList.toggle('ranged', state.to > 0);
  frame.style.setProperty('--range-from', placeOf(state.from));
  frame.style.setProperty('--range-to', placeOf(state.to));
  lanes.forEach((lane, index) => lane.parentNode.ariaCurrent = index > 0 && index === state.track);
  for (const mark of frame.querySelectorAll('.mark')) mark.ariaCurrent = Number(mark.dataset.call) === state.call;
  find('#moment').textContent = describeSelection();
  find('#whole-run').hidden = !state.to && !state.track;
}

if (timeline) {
  find('#timeline').hidden = false;
  if (growth) find('#tracks').append(...growthRows());
  find('#tracks').append(...tracks.map(trackRow));
  find('#legend').append(...LAYERS.filter(([, state]) => activities.some(activity => activity.state === state))
    .map(([colour, state]) => element('span', {className: colour}, STATES[state])));
  if (showsOffCpu) find('#legend').append(element('span', {className: 'off'}, 'not running'));
  new ResizeObserver(drawTimeline).observe(find('#axis'));
  watch(['from', 'to', 'track', 'call'], showSelection);
}
