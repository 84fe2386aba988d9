// How figures read. They are rounded as report/text/units.c rounds them.

function inUnits(amount, step, units) {
  let unit = 0;
  for (; unit + 1 < units.length && amount >= 999.5; unit++) amount /= step;
  const decimals = !unit || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
  return `${(Math.round(amount * 10 ** decimals) / 10 ** decimals).toFixed(decimals)} ${units[unit]}`;
}

// A figure that was not measured is null.
const ifMeasured = format => (figure, ...rest) => figure === null ? '\u2013' : format(figure, ...rest);

const asCount = ifMeasured(count => String(count).replace(/\B(?=(\d{3})+$)/g, ','));
const asTime = ifMeasured(ns => ns ? inUnits(ns, 1000, ['ns', '\u00b5s', 'ms', 's']) : '0');
const asBytes = ifMeasured(bytes => inUnits(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB']));
const asShare = ifMeasured((part, whole) =>
  whole ? `${(Math.round(1000 * part / whole) / 10).toFixed(1)}%` : '\u2013');
const counted = (count, noun) => `${asCount(count)} ${noun}${count === 1 ? '' : 's'}`;

// A moment of the run, unrounded, as --from and --to take it.
const asMoment = ns => ns >= 1e9 ? `${ns / 1e9}s` : `${ns / 1e6}ms`;
