// The flame graph. Its canvas is only as large as what is in view, and boxes thinner than a pixel
// are passed over with all that is under them, so drawing does not slow down with the profile.

const ROW_HEIGHT = 20, TEXT_MARGIN = 4, THINNEST_BOX = 0.5, TRUNK_ROWS_SHOWN = 6;

// A C++ or Rust name with nothing inside its brackets.
function withoutArguments(name) {
  if (/operator\s*[<>(-]/.test(name)) return name;
  let depth = 0, kept = '';
  for (const character of name) {
    if ('>)'.includes(character)) depth--;
    if (depth <= 0) kept += character;
    if ('<('.includes(character)) depth++;
  }
  return depth ? name : kept.replaceAll('()::', '').replace(/\(\)( const)?$/, '');
}

// Where even that is too long, the last part of a qualified name says most.
function fitName(fn, columns) {
  if (fn.name.length <= columns) return fn.name;
  fn.brief ??= withoutArguments(fn.name);
  if (fn.brief.length <= columns) return fn.brief;
  const last = fn.brief.split('::').pop() || fn.brief;
  return last.length < columns ? `\u2026${fn.brief.slice(1 - columns)}` : `${last.slice(0, columns - 1)}\u2026`;
}

class Flame {
  tree = new Tree([ROOT, 0, 0]);
  zoom = 0;
  cursor = 0;
  chosen = NONE; // A function.
  matches = null; // By function, during a search.

  // `onPoint` gets the node under the pointer or the cursor, and `onZoom` the one zoomed to.
  constructor(frame, {onPoint, onZoom}) {
    Object.assign(this, {frame, onPoint, onZoom, canvas: frame.querySelector('canvas')});
    this.canvas.onmousemove = event => onPoint(this.nodeAt(event));
    this.canvas.onmouseleave = () => onPoint(NONE);
    this.canvas.onclick = event => this.zoomTo(this.nodeAt(event));
    frame.onkeydown = event => this.press(event);
    frame.onscroll = frame.onfocus = frame.onblur = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(frame);
  }

  show(tree) {
    Object.assign(this, {tree, zoom: 0, cursor: 0});
    this.draw();
    // The boxes that span the whole width tell little, so all but the last few start out of view.
    let trunk = 0;
    while (tree.parent[trunk + 1] === trunk && tree.total[trunk + 1] > 0.9 * tree.total[0]) trunk++;
    this.frame.scrollTop = (trunk - TRUNK_ROWS_SHOWN + 1) * ROW_HEIGHT;
  }

  zoomTo(node) {
    if (node === NONE) return;
    this.zoom = node;
    this.onZoom(node);
    this.moveTo(node);
  }

  moveTo(node) {
    const {frame, tree} = this;
    this.cursor = node;
    if (node < this.zoom || node >= tree.end[this.zoom] ||
        tree.total[node] * frame.clientWidth < 4 * tree.total[this.zoom]) return this.zoomTo(node);
    this.draw();
    const top = tree.depth[node] * ROW_HEIGHT;
    frame.scrollTop = Math.min(top, Math.max(frame.scrollTop, top + 2 * ROW_HEIGHT - frame.clientHeight));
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
    if (event.key === 'Enter') this.zoomTo(cursor);
    else if (!(event.key in moves)) return;
    else if (moves[event.key] !== undefined) this.moveTo(moves[event.key]);
    event.preventDefault();
  }

  // The boxes that are wide enough to see: those above the zoomed one, then it and those under it.
  *boxes() {
    const {tree, zoom} = this, width = this.frame.clientWidth, scale = width / tree.total[zoom];
    for (let node = tree.parent[zoom]; node !== NONE; node = tree.parent[node]) yield [node, 0, width];
    for (let node = zoom; node < tree.end[zoom];) {
      const visible = tree.total[node] * scale >= THINNEST_BOX;
      if (visible) yield [node, (tree.start[node] - tree.start[zoom]) * scale, tree.total[node] * scale];
      node = visible ? node + 1 : tree.end[node];
    }
  }

  nodeAt({offsetX, offsetY}) {
    const depth = Math.floor((offsetY + this.frame.scrollTop) / ROW_HEIGHT);
    for (const [node, x, width] of this.boxes())
      if (this.tree.depth[node] === depth && offsetX >= x && offsetX < x + width) return node;
    return NONE;
  }

  colourOf(node, theme) {
    const fn = functions[this.tree.fn[node]];
    if (this.matches?.[fn.index]) return theme.match;
    if (this.matches || fn.module === null || node < this.zoom) return theme.muted;
    fn.hash ??= [...fn.name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 1009, 0);
    const hue = fn.module === profile.program ? 12 + fn.hash % 34 : 165 + fn.module * 23 % 50 + fn.hash % 14;
    const saturation = fn.module === profile.program ? theme.saturation : theme.saturation * 0.7;
    return `hsl(${hue} ${saturation}% ${theme.lightness + fn.hash % 7 - 3}%)`;
  }

  readTheme() {
    const style = getComputedStyle(this.frame), get = name => style.getPropertyValue(`--${name}`);
    return {
      text: get('text'), faint: get('faint'), accent: get('accent'), match: get('match'),
      muted: get('muted-box'), font: `12px ${get('code')}`,
      saturation: Number(get('box-saturation')), lightness: Number(get('box-lightness')),
    };
  }

  draw() {
    const {frame, canvas, tree} = this, boxes = [...this.boxes()], theme = this.readTheme();
    const rows = boxes.reduce((most, [node]) => Math.max(most, tree.depth[node] + 1), 0);
    canvas.parentNode.style.height = `${rows * ROW_HEIGHT}px`;
    const {clientWidth, clientHeight, scrollTop} = frame;
    Object.assign(canvas, {width: clientWidth * devicePixelRatio, height: clientHeight * devicePixelRatio});
    Object.assign(canvas.style, {width: `${clientWidth}px`, height: `${clientHeight}px`});
    const pen = canvas.getContext('2d');
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, {font: theme.font, textBaseline: 'middle', lineWidth: 1.5});
    const letterWidth = pen.measureText('m').width, hasCursor = frame.matches(':focus-visible');

    for (const [node, x, width] of boxes) {
      const y = tree.depth[node] * ROW_HEIGHT - scrollTop, fn = functions[tree.fn[node]];
      if (y < -ROW_HEIGHT || y > clientHeight) continue;
      pen.fillStyle = this.colourOf(node, theme);
      pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
      const atCursor = hasCursor && node === this.cursor;
      if (atCursor || (fn.index === this.chosen && width > 3)) {
        pen.strokeStyle = atCursor ? theme.accent : theme.text;
        pen.lineWidth = atCursor ? 3 : 1;
        const inset = pen.lineWidth / 2;
        pen.strokeRect(x + inset, y + inset, width - 1 - 2 * inset, ROW_HEIGHT - 1 - 2 * inset);
      }
      const columns = Math.floor((width - 2 * TEXT_MARGIN) / letterWidth);
      if (columns < 3) continue;
      pen.fillStyle = this.matches && !this.matches[fn.index] ? theme.faint : theme.text;
      pen.fillText(fitName(fn, columns), x + TEXT_MARGIN, y + ROW_HEIGHT / 2, width - 2 * TEXT_MARGIN);
    }
  }
}
