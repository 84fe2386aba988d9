// Sortable tables of functions. Names are untrusted, so they only ever become text nodes.

const ROWS_AT_A_TIME = 100;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const nameColumn = title => ({title, kind: 'name', value: row => functions[row.index].name});

// A row has the `index` of its function. A column has a `title` and the `value` of each row, and
// either a `format` for that figure or a `kind` of text.
class Table {
  rows = [];
  chosen = NONE;

  constructor(table, onChoose) {
    this.head = table.tHead.rows[0];
    this.body = table.tBodies[0];
    // Rows are made as they near the view, since a large program has tens of thousands.
    this.watcher = new IntersectionObserver(entries => {
      if (entries.some(entry => entry.isIntersecting)) this.addRows();
    });
    const choose = line => line && onChoose(this.rows[line.sectionRowIndex].index);
    this.body.onclick = event => choose(event.target.closest('tr'));
    this.body.onkeydown = event => {
      const line = event.target;
      if (event.key === 'Enter') choose(line);
      else if (event.key === 'ArrowDown') line.nextSibling?.focus();
      else if (event.key === 'ArrowUp') line.previousSibling?.focus();
      else return;
      event.preventDefault();
    };
  }

  setColumns(columns, sortedBy) {
    this.columns = columns;
    this.sorting = {column: sortedBy, ascending: !sortedBy.format};
    this.head.replaceChildren(...columns.map(column =>
      element('th', {className: column.kind ?? ''},
        element('button', {onclick: () => this.sortBy(column)}, column.title))));
  }

  sortBy(column) {
    const ascending = column === this.sorting.column ? !this.sorting.ascending : !column.format;
    this.sorting = {column, ascending};
    this.show(this.rows);
  }

  // What was not measured comes last in either direction.
  show(rows) {
    const {column, ascending} = this.sorting, sign = ascending ? 1 : -1;
    this.columns.forEach((each, i) => {
      this.head.cells[i].ariaSort = each !== column ? null : ascending ? 'ascending' : 'descending';
    });
    this.rows = rows.map(row => [column.value(row), row])
      .sort(([a], [b]) => (a === null) - (b === null) || sign * ((a > b) - (a < b)))
      .map(([, row]) => row);
    this.body.replaceChildren();
    this.addRows();
  }

  addRows() {
    const made = this.body.rows.length;
    this.body.append(...this.rows.slice(made, made + ROWS_AT_A_TIME).map((row, i) =>
      element('tr', {tabIndex: made + i ? -1 : 0, ariaCurrent: row.index === this.chosen},
        ...this.columns.map(column => this.cell(column, column.value(row))))));
    this.watcher.disconnect();
    if (this.body.rows.length < this.rows.length)
      this.watcher.observe(this.body.rows[this.body.rows.length - 1]);
  }

  cell({kind, format, fullBar}, value) {
    const cell = element('td', {className: kind ?? ''}, format ? format(value) : value ?? '');
    if (!format) cell.title = value ?? '';
    else if (!value) cell.classList.add('faint');
    if (kind === 'share') cell.style.setProperty('--share', `${100 * value / fullBar}%`);
    return cell;
  }

  mark(index) {
    this.chosen = index;
    for (const line of this.body.rows) line.ariaCurrent = this.rows[line.sectionRowIndex].index === index;
  }
}
