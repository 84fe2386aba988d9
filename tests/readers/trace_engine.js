// Usage: node trace_engine.js TRACE
// Prints what Chromium's trace engine makes of a timeline, as JSON: each thread's name, and each
// function's calls, self time and callers.
import {readFileSync} from 'node:fs';
import '@paulirish/trace_engine/analyze-trace.mjs'; // Supplies the DOMRect that the engine needs.
import {TraceModel} from '@paulirish/trace_engine';

const model = TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(process.argv[2], 'utf8')).traceEvents);

const threads = [], functions = {};
for (const [pid, {threads: ofProcess}] of model.parsedTrace().data.Renderer.processes)
  for (const [tid, {name, tree}] of ofProcess) {
    threads.push({pid, tid, name});
    for (const pending = [...tree?.roots ?? []]; pending.length;) {
      const {entry, selfTime, parent, children} = pending.pop();
      const sums = functions[entry.name] ??= {calls: 0, self_ns: 0, callers: {}};
      const caller = parent?.entry.name ?? '-';
      sums.calls++;
      sums.self_ns += Math.round(1000 * selfTime);
      sums.callers[caller] = (sums.callers[caller] ?? 0) + 1;
      pending.push(...children);
    }
  }
console.log(JSON.stringify({threads, functions}));
