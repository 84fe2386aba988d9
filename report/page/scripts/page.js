// Fills the header, and shows the first view.

const MOST_FOCUSED_NAMES = 3;

function describeFocus() {
  const names = listedFunctions.slice(0, MOST_FOCUSED_NAMES).map(fn => fitName(fn.index, 60));
  const more = listedFunctions.length - names.length;
  return `In focus: ${joined([names.join(', '), more && `${asCount(more)} more`], ' and ')}. ` +
    'The graph starts there. Every share is of the whole, not of the focus.';
}

const [title, summary, ...overview] = profile.overview;
document.title = find('#title').textContent = find('#title').title = title;
find('#summary').textContent = summary;
find('#overview').append(...paragraphs(overview));
const scope = [profile.hasFocus && describeFocus(), diff?.introduction, profile.heapTotals];
find('#scope').append(...paragraphs(scope.flat().filter(Boolean)));
find('#warnings').append(...paragraphs(profile.warnings));
find('#diff-legend').hidden = !diff;

watch(Object.keys(FIELDS), () => {
  flame.chosen = chosenFunction();
  flame.draw();
});

setUpTheme(() => (flame.draw(), drawTimeline()));
showState();
document.body.dataset.ready = true;
