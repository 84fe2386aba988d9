// Selecting a range and a track on the timeline, with a pointer or the keyboard.

const LEAST_DRAG = 4, KEY_STRIDES = 20;

// A selection is about the profile, so it closes an open call.
const selected = changes => ({...state.call !== NONE && {call: NONE, zoom: []}, ...changes});
const select = (changes, gesture) => go(selected(changes), gesture);

function momentAt({clientX}) {
  const {left, width} = find('#axis').getBoundingClientRect(), {fromNs, toNs} = timeline;
  return Math.round(fromNs + Math.max(0, Math.min(1, (clientX - left) / width)) * (toNs - fromNs));
}

// A click with no drag clears the range.
function startDrag(start) {
  const frame = find('#tracks');
  if (start.button || !start.target.closest('.lane, #axis') || !timeline.cells.length) return;
  const rangeTo = event => Math.abs(event.clientX - start.clientX) < LEAST_DRAG ? {from: 0, to: 0}
    : selected({from: Math.min(momentAt(start), momentAt(event)), to: Math.max(momentAt(start), momentAt(event))});
  const before = state, listening = new AbortController();
  const on = (type, handle) => addEventListener(type, handle, {signal: listening.signal});
  on('pointermove', event => preview(rangeTo(event)));
  on('pointerup', event => (listening.abort(), go(rangeTo(event))));
  on('pointercancel', () => (listening.abort(), preview(before)));
  frame.focus({preventScroll: true, focusVisible: false});
}

// Left and right move the range, and with Shift its end. Up and down choose a track.
function pressInTimeline(event) {
  const {fromNs, toNs, stepNs} = timeline, stride = Math.ceil(stepCount / KEY_STRIDES) * stepNs;
  const across = {ArrowLeft: -stride, ArrowRight: stride}[event.key], down = {ArrowUp: -1, ArrowDown: 1}[event.key];
  if (event.altKey || (!across && !down)) return;
  event.preventDefault();
  const {from, to, track} = state;
  if (down) {
    select({track: Math.max(0, Math.min(tracks.length - 1, track + down))}, 'track');
    lanes[state.track].scrollIntoView({block: 'nearest'});
  } else if (!timeline.cells.length) {
    return;
  } else if (!to) {
    select({from: fromNs, to: fromNs + stride}, 'range');
  } else if (event.shiftKey) {
    select({to: Math.max(to + across, from + stepNs)}, 'range');
  } else {
    const by = Math.max(fromNs - from, Math.min(across, Math.ceil((toNs - to) / stepNs) * stepNs));
    select({from: from + by, to: to + by}, 'range');
  }
}

function pointInTimeline(event) {
  const lane = event.target.closest('.lane'), ns = momentAt(event);
  const isPointing = lane && !event.buttons && event.pointerType === 'mouse';
  find('#moment').textContent = !isPointing ? describeSelection()
    : lane.id === 'growth' ? describeGrowth(ns) : `${asTime(ns)} into the run, ${describeMoment(lane.track, ns)}`;
}

Object.assign(find('#tracks'), {
  onpointerdown: startDrag, onkeydown: pressInTimeline, onpointermove: pointInTimeline,
  onpointerleave: () => find('#moment').textContent = describeSelection(),
});
find('#whole-run').onclick = () => go({from: 0, to: 0, track: 0});
