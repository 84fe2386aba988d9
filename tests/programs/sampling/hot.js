// Prints where its perf map is, and spends its time in one function.
function hotLoop(rounds) {
  let value = 1;
  for (let i = 0; i < rounds; i++) value = (Math.imul(value, 31) + i) | 0;
  return value;
}

console.log(`/tmp/perf-${process.pid}.map`);
const end = process.cpuUsage().user + 600000 * (process.env.PATIENCE ?? 1);
while (process.cpuUsage().user < end) globalThis.result = [1000000].map(hotLoop);
