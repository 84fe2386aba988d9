// The state of the view, which lives in the address after the #. Only what differs from the opening
// view is written there.

const firstCall = profile.opensOnCall && markedCalls.length ? 0 : NONE;
const opensOnSites = profile.sites && !profile.sort && !['time', 'samples', 'calls'].includes(profile.weight);

const oneOf = choices => text => choices.includes(text) ? text : undefined;
const integerIn = (least, end) => text => /^-?\d+$/.test(text) && text >= least && text < end ? Number(text) : undefined;
const moment = integerIn(0, timeline?.cells.length ? timeline.toNs + 1 : 1);

// For each field, its opening value, and how to read it. An address is input like any other, so a value
// that makes no sense reads as undefined.
const FIELDS = {
  weight: [profile.weight ?? weights[0], oneOf(weights)],
  reverse: [Boolean(profile.reverse), text => text === 'true'],
  compare: [profile.sort === 'total' ? 'total' : 'self', oneOf(['self', 'total'])],
  only: ['', oneOf(profile.wall ? ['computing', 'waiting'] : [])],
  track: [0, integerIn(0, tracks.length)],
  from: [0, moment],
  to: [0, moment], // 0 if no range is selected.
  zoom: [[], text => text.split(',').map(integerIn(0, Infinity)).filter(step => step !== undefined)],
  fn: [NONE, integerIn(NONE, functions.length)], // NONE for the first of the table.
  search: ['', text => text],
  match: [0, integerIn(0, Infinity)],
  sort: [diff && profile.sort !== 'name' ? '' : profile.sort, text => text],
  list: [opensOnSites ? 'sites' : 'functions', oneOf(['functions', profile.wall && 'waits', profile.sites && 'sites'])],
  side: ['neighbours', oneOf(['source'])],
  call: [firstCall, integerIn(NONE, markedCalls.length)],
  chart: ['', oneOf(Object.keys(CHARTS))],
};

// Only samples can be narrowed, and a diff cannot.
function consistent(state) {
  if (state.to <= state.from) Object.assign(state, {from: 0, to: 0});
  if (diff || !sampleWeight) Object.assign(state, WHOLE_RUN);
  if (state.to) {
    const {stepNs, fromNs, toNs} = timeline;
    state.from = Math.max(fromNs, Math.floor(state.from / stepNs) * stepNs);
    state.to = Math.min(toNs, Math.ceil(state.to / stepNs) * stepNs);
  }
  if (isNarrowed(state) && !isSampled(state.weight)) state.weight = sampleWeight;
  if (isNarrowed(state) && state.list === 'sites') state.list = 'functions';
  return state;
}

const WHOLE_RUN = {track: 0, from: 0, to: 0, only: ''};

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return consistent(Object.fromEntries(Object.entries(FIELDS).map(([name, [opening, read]]) =>
    [name, (given.has(name) ? read(given.get(name)) : undefined) ?? opening])));
}

function addressOf(state) {
  const changed = Object.keys(FIELDS).filter(name => String(state[name]) !== String(FIELDS[name][0]));
  return `#${changed.map(name => `${name}=${encodeURIComponent(state[name]).replaceAll('%2C', ',')}`).join('&')}`;
}

let state = readAddress();

const views = [];

// Has `show` called now and then: whenever one of these fields of the state has changed.
function watch(fields, show) {
  views.push({fields, show, shown: undefined});
}

function showState() {
  for (const view of views) {
    const key = JSON.stringify(view.fields.map(name => state[name]));
    if (key !== view.shown) view.shown = key, view.show();
  }
}

// Shows a change without a word to the history, as during a drag.
function preview(changes) {
  state = consistent({...state, ...changes});
  showState();
}

let lastGesture, retry;

// The steps of one `gesture`, such as typing a search, share an entry of the history.
function go(changes, gesture) {
  preview(changes);
  const address = addressOf(state), continues = gesture && gesture === lastGesture;
  clearTimeout(retry);
  if (address === (location.hash || '#')) return;
  try {
    history[continues ? 'replaceState' : 'pushState'](null, '', address);
    lastGesture = gesture;
  } catch {
    retry = setTimeout(() => go({}, gesture), 1000); // Firefox limits how often, and a held key is faster.
  }
}

addEventListener('popstate', () => {
  lastGesture = undefined;
  state = readAddress();
  showState();
});
