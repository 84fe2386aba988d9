// Compiled code, the collector, exceptions, WebAssembly's fault handler, a worker and a child.
const { execFileSync } = require('child_process');
const { createHash } = require('crypto');
const { Worker } = require('worker_threads');
const { gunzipSync, gzipSync } = require('zlib');

const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
const records = Array.from({ length: 20000 }, (_, i) => ({ i, text: `item ${i}`.replace(/\d$/, '#') }));
const text = gunzipSync(gzipSync(JSON.stringify(records)));
console.log(fib(27), createHash('sha256').update(text).digest('hex'));

const overflow = () => overflow() + 1;
// (module (memory 1) (func (export "f") (result i32) (i32.load (i32.const -1))))
const outOfBounds = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(
    '0061736d010000000105016000017f030201000503010001070501016600000a09010700417f2802000b', 'hex')));
for (const failing of [overflow, outOfBounds.exports.f]) {
    try {
        failing();
    } catch (error) {
        console.log(error.name);
    }
}

console.log(execFileSync('echo', ['child']).toString());
new Worker('require("worker_threads").parentPort.postMessage(6 * 7)', { eval: true })
    .on('message', (answer) => setTimeout(() => console.log(answer), 20));
