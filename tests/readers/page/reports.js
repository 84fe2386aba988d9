// Runs cygreport, and reads the tables of its text.
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';

export const cygreport = (...words) =>
  execFileSync('cygreport', words, {encoding: 'utf8', maxBuffer: 1 << 30, env: {...process.env, COLUMNS: '10000'}});

export const json = (...words) => JSON.parse(cygreport('--format', 'json', '--inline', ...words));

// As the page writes figures.
export const likePage = text => text.replace(/ us\b/, ' \u00b5s').replace(/^-$/, '\u2013').replace(/^(~?)-(?=\d)/, '$1\u2212');

const REMARKS = / +(\((inlined|recursive|waits|at most|unfinished|new|gone|noise)\)|\[[^\] ]+\])$/;

// The rows under the first line that matches `heading`, each as its figures and then its name. Figures
// end where their headings do. `indent` is that of the name.
export function tableOf(text, heading) {
  const lines = text.split('\n'), first = lines.findIndex(line => heading.test(line));
  assert.ok(first >= 0, `no ${heading} in:\n${text}`);
  const ends = [...lines[first].matchAll(/\S(?= {2})/g)].map(match => match.index + 1);
  return lines.slice(first + 1, lines.findIndex((line, at) => at > first && /^(To charge.*)?$/.test(line))).map(line => {
    const rest = line.slice(ends.at(-1) + 2), name = rest.trim().replace(REMARKS, '').replace(REMARKS, '');
    const figures = ends.map((end, i) => likePage(line.slice(ends[i - 1] ?? 0, end).trim()));
    return Object.assign(figures, {name, indent: rest.search(/\S/)});
  }).filter(row => !/^and [\d,]+ more/.test(row.name));
}

// [name, self %, self, total, calls] for each function.
export const flat = (...words) => tableOf(cygreport('--format', 'flat', '--inline', ...words), /^ *self%/)
  .map(row => [row.name, row[0], row[1], row[3], row[4]]);

// Each path of a tree, with its share, its total and, top-down, its self.
export function paths(...words) {
  const path = [];
  return tableOf(cygreport('--format', 'tree', '--top', '100000', ...words), /^ *share /).map(row => {
    path.splice(row.indent, Infinity, row.name);
    return [path.join(';'), ...row];
  });
}

// By function: its callers and its callees, each as [name, time, calls].
export function neighbours(...words) {
  const all = new Map();
  let block;
  for (const row of tableOf(cygreport('--format', 'graph', '--inline', ...words), /^ *total%/))
    if (row[0].startsWith('--')) block = {callers: [], callees: []};
    else if (row[0]) all.set(row.name, all.has(row.name) ? null : block), block.isPast = true;
    else block[block.isPast ? 'callees' : 'callers'].push([row.name, row[1], row[3]]);
  return all;
}

export function assertSameRows(actual, expected) {
  assert.ok(expected.length, 'there is nothing to compare');
  const lines = rows => rows.map(row => row.join(' | ')).sort();
  assert.deepEqual(lines(actual), lines(expected));
}
