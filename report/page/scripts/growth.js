// The heap's live bytes on the timeline, with the places that grew most stacked in it. See heap.c.

const {growth} = profile;

const SERIES_HUES = [212, 28, 145, 335, 268];

const seriesColour = index => `hsl(${SERIES_HUES[index]} 60% 60%)`;
const seriesTitle = ({name, position}) => joined([cutText(withoutArguments(name), 40), position], ' ');
const highestBytes = () => Math.max(...growth.bytes);

function growthRows() {
  const sites = growth.series.map((series, index) => {
    const site = element('span', {title: series.name}, seriesTitle(series));
    site.style.setProperty('--swatch', seriesColour(index));
    return site;
  });
  return [
    element('div', {className: 'track'},
      element('div', {className: 'label'}, 'Live heap', element('small', {}, `up to ${asBytes(highestBytes())}`)),
      element('div', {className: 'lane', id: 'growth'}, element('canvas', {width: 0, height: 0}))),
    element('div', {className: 'legend', id: 'sites'}, ...sites, element('span', {className: 'profiler'}, 'the rest')),
  ];
}

// The whole is drawn first, and each lower stack of series over it.
function drawGrowth() {
  const {clientWidth: width, clientHeight: height, firstChild: canvas} = find('#growth');
  const pen = penFor(canvas, width, height), scale = (height - 2) / (highestBytes() || 1);
  const fill = (colour, bytesAt) => {
    pen.beginPath();
    pen.moveTo(0, height);
    growth.moments.forEach((ns, point) => pen.lineTo(width * placeOf(ns), height - scale * bytesAt(point)));
    pen.lineTo(width * placeOf(growth.moments.at(-1)), height);
    pen.fillStyle = colour;
    pen.fill();
  };
  fill(theme.profiler, point => growth.bytes[point]);
  for (let count = growth.series.length; count > 0; count--)
    fill(seriesColour(count - 1), point => growth.series.slice(0, count).reduce((sum, {bytes}) => sum + bytes[point], 0));
}

function describeGrowth(ns) {
  const point = Math.max(0, growth.moments.findLastIndex(moment => moment <= ns));
  const parts = growth.series.map(series => series.bytes[point] && `${seriesTitle(series)} ${asBytes(series.bytes[point])}`);
  return joined([`${asTime(growth.moments[point])} into the run, ${asBytes(growth.bytes[point])} live`, joined(parts)], ': ');
}
