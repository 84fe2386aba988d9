// Draws a graph as boxes. Its canvas is only as large as what is in view, and boxes thinner than a
// pixel are passed over with all that is under them, so drawing does not slow down with the profile.
//
// A graph has a `tree`, and for a node its `label(node, columns)`, its `colour`, and `describe`, which
// gives its whole name and its figures. `pathTo` and `nodeAt` turn a node into a zoom and back.

const ROW_HEIGHT = 20, TEXT_MARGIN = 4, THINNEST_BOX = 0.5, THINNEST_CURSOR = 6;

// A box with this share of its parent only passes the time on.
const TRUNK_SHARE = 0.8, TRUNK_ROWS_SHOWN = 3;

// Where the time under `node` first divides. A split among the roots of threads, or between the loader
// and main, does not count while one side has most of it.
function firstBranch(tree, node) {
  for (;;) {
    const heaviest = tree.children(node).reduce((a, b) => tree.total[b] > tree.total[a] ? b : a, node + 1);
    const least = tree.depth[node] < 2 ? 0.5 : TRUNK_SHARE;
    if (!tree.holds(node, heaviest) || tree.total[heaviest] < least * tree.total[node]) return node;
    node = heaviest;
  }
}

class Flame {
  zoom = 0;
  cursor = 0;
  chosen = NONE;  // A function.
  matches = null; // By function, during a search.

  // `onPoint` gets the node under the pointer or the cursor. `onZoom` is asked to zoom to a node, and
  // is told if that is only to bring the cursor into view.
  constructor(frame, {onPoint, onZoom}) {
    Object.assign(this, {frame, onPoint, onZoom, canvas: frame.querySelector('canvas')});
    this.canvas.onmousemove = event => onPoint(this.nodeAt(event));
    this.canvas.onmouseleave = () => onPoint(NONE);
    this.canvas.onclick = event => this.nodeAt(event) !== NONE && onZoom(this.nodeAt(event));
    frame.onkeydown = event => this.press(event);
    frame.onscroll = frame.onfocus = frame.onblur = () => this.draw();
    new ResizeObserver(() => this.paint()).observe(frame);
  }

  show(graph, zoom) {
    Object.assign(this, {graph, tree: graph.tree, zoom, cursor: zoom});
    this.layOut();
    const {depth} = this.tree, branch = depth[firstBranch(this.tree, zoom)];
    // After a zoom, its box stays in view, unless that would leave little room for the branches.
    const isNear = (branch - depth[zoom] + 2) * ROW_HEIGHT < this.frame.clientHeight / 2;
    const overflow = Math.round(this.rows - this.frame.clientHeight / ROW_HEIGHT);
    const top = Math.max(0, Math.min(overflow, isNear ? depth[zoom] - 1 : branch + 1 - TRUNK_ROWS_SHOWN));
    this.canvas.parentNode.style.minHeight = `calc(100% + ${top * ROW_HEIGHT}px)`;
    this.frame.scrollTop = top * ROW_HEIGHT;
  }

  // Visits the boxes that are wide enough to see, in these rows: those above the zoomed one, then it
  // and those under it. Each has its node, its left edge and its width.
  visitBoxes(firstRow, lastRow, visit) {
    const {zoom, tree: {depth, total, start, parent, end}} = this;
    const width = this.frame.clientWidth, scale = width / total[zoom];
    for (let node = parent[zoom]; node !== NONE; node = parent[node])
      if (depth[node] >= firstRow && depth[node] <= lastRow) visit(node, 0, width);
    for (let node = zoom; node < end[zoom];) {
      const visible = total[node] * scale >= THINNEST_BOX && depth[node] <= lastRow;
      if (visible && depth[node] >= firstRow) visit(node, (start[node] - start[zoom]) * scale, total[node] * scale);
      node = visible ? node + 1 : end[node];
    }
  }

  layOut() {
    const {depth} = this.tree;
    let deepest = 0;
    this.visitBoxes(0, Infinity, node => deepest = Math.max(deepest, depth[node]));
    Object.assign(this, {rows: deepest + 1, width: this.frame.clientWidth});
    this.canvas.parentNode.style.height = `${this.rows * ROW_HEIGHT}px`;
  }

  // The nearest zoom to `zoom` in which the node can be seen.
  zoomShowing(node, zoom = this.zoom) {
    const {tree} = this;
    const fits = above => tree.total[node] * this.frame.clientWidth >= THINNEST_CURSOR * tree.total[above];
    if (tree.holds(zoom, node) && fits(zoom)) return zoom;
    if (tree.holds(node, zoom)) return node;
    let best = node;
    while (best && fits(tree.parent[best])) best = tree.parent[best];
    return best;
  }

  // With `centred`, a node that is out of view comes to the middle and not just to the edge.
  moveTo(node, centred = false) {
    const {frame} = this, top = this.tree.depth[node] * ROW_HEIGHT;
    const least = top + 2 * ROW_HEIGHT - frame.clientHeight;
    this.cursor = node;
    if (frame.scrollTop > top || frame.scrollTop < least)
      frame.scrollTop = centred ? (top + least) / 2 : Math.min(top, Math.max(frame.scrollTop, least));
    this.draw();
    this.onPoint(node);
  }

  press(event) {
    const {tree, cursor} = this;
    const siblings = cursor ? tree.children(tree.parent[cursor]) : [0];
    const moves = {
      ArrowUp: cursor ? tree.parent[cursor] : undefined,
      ArrowDown: tree.children(cursor)[0],
      ArrowLeft: siblings[siblings.indexOf(cursor) - 1],
      ArrowRight: siblings[siblings.indexOf(cursor) + 1],
    };
    if (event.altKey || (event.key !== 'Enter' && !(event.key in moves))) return;
    event.preventDefault();
    const node = event.key === 'Enter' ? cursor : moves[event.key];
    if (node === undefined) return;
    if (event.key === 'Enter') this.onZoom(node);
    else if (this.zoomShowing(node) !== this.zoom) this.onZoom(this.zoomShowing(node), true);
    this.moveTo(node);
  }

  nodeAt({offsetX, offsetY}) {
    const depth = Math.floor((offsetY + this.frame.scrollTop) / ROW_HEIGHT);
    let found = NONE;
    this.visitBoxes(depth, depth, (node, x, width) => found = offsetX >= x && offsetX < x + width ? node : found);
    return found;
  }

  colourOf(node) {
    if (this.matches?.[this.tree.fn[node]]) return theme.match;
    return this.matches || node < this.zoom ? theme['muted-box'] : this.graph.colour(node);
  }

  // One action can ask several times.
  draw() {
    this.frame.dataset.cursor = this.cursor;
    cancelAnimationFrame(this.pendingPaint);
    this.pendingPaint = requestAnimationFrame(() => this.paint());
  }

  paint() {
    const {frame, tree} = this;
    if (frame.clientWidth !== this.width) this.layOut();
    const {clientWidth, clientHeight, scrollTop} = frame, pen = penFor(this.canvas, clientWidth, clientHeight);
    Object.assign(pen, {font: `12px ${theme.code}`, textBaseline: 'middle'});
    const letterWidth = pen.measureText('m').width;
    const hasCursor = frame.matches(':focus-visible') || this.matches?.[tree.fn[this.cursor]];

    this.visitBoxes(scrollTop / ROW_HEIGHT - 1, (scrollTop + clientHeight) / ROW_HEIGHT, (node, x, width) => {
      const y = tree.depth[node] * ROW_HEIGHT - scrollTop, fn = tree.fn[node];
      pen.fillStyle = this.colourOf(node);
      pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
      const atCursor = hasCursor && node === this.cursor;
      if (atCursor || (fn === this.chosen && width > 3)) {
        pen.strokeStyle = atCursor ? theme.accent : theme.text;
        pen.lineWidth = atCursor ? 3 : 1;
        const inset = pen.lineWidth / 2;
        pen.strokeRect(x + inset, y + inset, width - 1 - 2 * inset, ROW_HEIGHT - 1 - 2 * inset);
      }
      const columns = Math.floor((width - 2 * TEXT_MARGIN) / letterWidth);
      if (columns < 3) return;
      pen.fillStyle = this.matches && !this.matches[fn] ? theme.faint : theme.text;
      pen.fillText(this.graph.label(node, columns), x + TEXT_MARGIN, y + ROW_HEIGHT / 2, width - 2 * TEXT_MARGIN);
    });
  }
}
