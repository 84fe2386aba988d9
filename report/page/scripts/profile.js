// The profile that page.c put in the page: its functions, and the weights that it has.
// The scripts in this folder are joined into one module, in the order that page.c lists them.

const profile = JSON.parse(find('#profile').textContent);

const NONE = -1;

// Rows of `functions` that stand for no function. See data.h.
const ROOT = 0, OTHER = 1, FIRST_FUNCTION = 4;

const moduleNames = profile.modules.map(path => path.slice(path.lastIndexOf('/') + 1));

const functionOf = (row, index) => ({
  index, name: row[0], module: row[1] ?? null, listed: Boolean(row[2]), calls: row[3] ?? null,
  self: row[4] ?? null, total: row[5] ?? null, symbols: row[6] ?? '', remark: row[7] ?? '',
  reason: row[8] ?? '', min: row[9] ?? null, median: row[10] ?? null, p99: row[11] ?? null,
  max: row[12] ?? null,
  waits: false, // It is no function, but the time that its caller was blocked.
});

const functions = profile.functions.map(functionOf);

// In the order of the flat profile.
const listedFunctions = functions.filter(fn => fn.listed);

// For what has a name in the graph or the table, and no record in the profile.
function addFunction(name, more) {
  functions.push(Object.assign(functionOf([name], functions.length), more));
  return functions.at(-1);
}

const isFunction = index => index >= FIRST_FUNCTION && !functions[index].waits;

// `noun` follows a count where no heading says what is counted.
const WEIGHTS = {
  time: {title: profile.wall ? 'Wall time' : 'Time', format: asTime},
  samples: {title: 'Samples', format: asCount, noun: 'sample'},
  calls: {title: 'Calls', format: asCount, noun: 'call'},
  bytes: {title: 'Allocated', format: asBytes},
  live: {title: 'Live', format: asBytes},
  peak: {title: 'At peak', format: asBytes},
  lost: {title: 'Lost', format: asBytes},
  allocations: {title: 'Allocations', format: asCount, noun: 'allocation'},
};

const weights = Object.keys(profile.wholes);

function asAmount(weight, amount) {
  const {format, noun} = WEIGHTS[weight];
  return noun ? counted(amount, noun) : format(amount);
}
