// A function's source, with the time of each line. See sources.c.

function sourceLine([number, text, selfNs, totalNs, selfSamples, totalSamples], hottestNs) {
  const figure = (ns, samples) => element('td', {title: ns ? counted(samples, 'sample') : ''}, ns ? asTime(ns) : '');
  const line = element('tr', {}, figure(selfNs, selfSamples), figure(totalNs, totalSamples),
    element('td', {className: 'faint'}, number ?? '\u22ef'), element('td', {className: 'code'}, text));
  line.style.setProperty('--heat', `${totalNs ? 12 + 88 * totalNs / hottestNs : 0}%`);
  return line;
}

function sourceOf(fn) {
  const files = profile.sources[fn];
  if (!Array.isArray(files)) return paragraphs([files ?? profile.sourcesRemark]);
  const hottestNs = largest(files.flatMap(file => file.lines), line => line[3] ?? 0);
  const headings = () => element('thead', {}, element('tr', {},
    ...['Self', 'Total', 'Line'].map(title => element('th', {}, title)), element('th', {className: 'code'}, 'Source')));
  const remark = joined([profile.trees.time && 'from samples', isNarrowed(state) && 'for the whole run']);
  return [...paragraphs(remark ? [`Times are ${remark}.`] : []), ...files.flatMap(({title, lines}) => [
    element('h3', {}, title),
    element('table', {}, headings(), element('tbody', {}, ...lines.map(line => sourceLine(line, hottestNs)))),
  ])];
}
