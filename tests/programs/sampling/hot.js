// Prints where its perf map is, and spends its time in one function.
function hotLoop(rounds) {
  let value = 1;
  for (let i = 0; i < rounds; i++) value = (Math.imul(value, 31) + i) | 0;
  return value;
}

console.log(`/tmp/perf-${process.pid}.map`);
while (process.cpuUsage().user < 600000) globalThis.result = [1000000].map(hotLoop);
