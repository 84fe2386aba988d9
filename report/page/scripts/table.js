// A sortable table. A row has an `index`, which choosing it gives. A column has a `title`, a `key`, and
// the `value` of each row. A column of figures also has their `text`, and the others a `kind`.

const ROWS_AT_A_TIME = 40, ROWS_IN_A_PAGE = 10;

const figureColumn = (title, key, format, value = row => row[key]) =>
  ({title, key, value, kind: format === asCount ? 'count' : '', text: row => format(value(row))});

// With a bar, which is full for `most`.
const shareColumn = (title, value, whole, most) =>
  ({title, key: 'share', kind: 'share', value, text: row => asShare(value(row), whole), most});

const nameColumn = title => ({
  title, key: 'name', kind: 'name', value: row => functions[row.index].name, remark: row => functions[row.index].remark,
});

// A sort is a column's key. With a minus before it, the order is the opposite of the usual one, in which
// large figures and early names come first. What was not measured comes last either way.
function sortedRows(rows, column, isOpposite) {
  const sign = Boolean(column.text) === isOpposite ? 1 : -1, values = rows.map(column.value);
  const known = [], unknown = [];
  values.forEach((value, i) => (value === null ? unknown : known).push(i));
  known.sort((a, b) => values[a] < values[b] ? -sign : values[a] > values[b] ? sign : 0);
  return known.concat(unknown).map(i => rows[i]);
}

class Table {
  rows = [];
  chosen = NONE;

  constructor(table, {onChoose, onSort}) {
    this.head = table.createTHead().insertRow();
    this.body = table.createTBody();
    this.onSort = onSort;
    // Rows are made as they near the view, since a large program has tens of thousands.
    this.watcher = new IntersectionObserver(entries => {
      if (entries.some(entry => entry.isIntersecting)) this.addRows();
    });
    const choose = line => line && onChoose(this.rows[line.sectionRowIndex].index);
    this.body.onclick = event => choose(event.target.closest('tr'));
    this.body.onkeydown = event => {
      const at = event.target.sectionRowIndex;
      const step = {ArrowDown: 1, ArrowUp: -1, PageDown: ROWS_IN_A_PAGE, PageUp: -ROWS_IN_A_PAGE, Home: -at}[event.key];
      if (event.key === 'Enter') choose(event.target);
      else if (step !== undefined) this.focusRow(at + step);
      else return;
      event.preventDefault();
    };
  }

  focusRow(at) {
    if (at >= this.body.rows.length) this.addRows();
    this.body.rows[Math.max(0, Math.min(at, this.body.rows.length - 1))]?.focus();
  }

  // With `inOrder`, the rows are already as `sort` wants them.
  show(columns, rows, sort, inOrder = false) {
    this.columns = columns.filter(Boolean);
    const sorted = this.columns.find(({key}) => sort === key || sort === `-${key}`), isOpposite = sort[0] === '-';
    const focused = [...this.head.cells].findIndex(cell => cell.contains(document.activeElement));
    this.head.replaceChildren(...this.columns.map(column => element('th', {
      className: column.kind ?? '',
      ariaSort: column !== sorted ? null : Boolean(column.text) === isOpposite ? 'ascending' : 'descending',
    }, element('button', {onclick: () => this.onSort(sort === column.key ? `-${sort}` : column.key)}, column.title))));
    this.head.cells[focused]?.firstChild.focus();
    const hadFocus = this.body.contains(document.activeElement);
    this.rows = sorted && !inOrder ? sortedRows(rows, sorted, isOpposite) : rows;
    this.body.replaceChildren();
    this.addRows();
    if (hadFocus) this.focusRow(0);
  }

  addRows() {
    const made = this.body.rows.length;
    this.body.append(...this.rows.slice(made, made + ROWS_AT_A_TIME).map((row, i) =>
      element('tr', {tabIndex: made + i ? -1 : 0, ariaCurrent: row.index === this.chosen},
        ...this.columns.map(column => this.cell(column, row)))));
    this.watcher.disconnect();
    if (this.body.rows.length < this.rows.length)
      this.watcher.observe(this.body.rows[this.body.rows.length - ROWS_IN_A_PAGE]);
  }

  cell(column, row) {
    const value = column.value(row), remark = column.remark?.(row);
    const cell = element('td', {className: column.kind ?? ''}, column.text ? column.text(row) : value ?? '');
    const tone = column.tone?.(row) ?? (column.text && !value && 'faint');
    if (tone) cell.classList.add(tone);
    if (!column.text) cell.title = value ?? '';
    if (remark) cell.dataset.remark = remark;
    if (column.most) cell.style.setProperty('--share', `${100 * value / column.most}%`);
    return cell;
  }

  mark(index) {
    this.chosen = index;
    for (const line of this.body.rows) line.ariaCurrent = this.rows[line.sectionRowIndex].index === index;
  }
}
