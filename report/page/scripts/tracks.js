// The rows of the timeline: all threads, each process, and each thread. They hold what --pid and
// --thread would choose, so an exec does not start a new one.

const MOST_TRACKS = 400;

// Each has a `title`, its `threads`, and the `option` of cygreport that chooses them.
const tracks = (() => {
  const processes = new Map();
  profile.threads.forEach(([isSelected, recording, pid, tid, ns, name, command], thread) => {
    if (!isSelected) return;
    const key = `${recording} ${pid}`;
    if (!processes.has(key))
      processes.set(key, {id: pid, option: `--pid ${pid}`, threads: [], ns: 0, members: new Map()});
    const process = processes.get(key);
    if (!process.members.has(tid))
      process.members.set(tid, {id: tid, option: `--thread ${tid}`, threads: [], ns: 0, isThread: true});
    for (const [track, title] of [[process, command], [process.members.get(tid), name]]) {
      track.threads.push(thread);
      track.title = title;
      track.ns += ns;
    }
  });
  const all = {title: 'All threads', threads: profile.threads.map((_, thread) => thread)}, rows = [];
  for (const process of processes.values()) {
    const members = [...process.members.values()];
    const hasRow = processes.size > 1 && members.length > 1;
    if (hasRow) rows.push(process);
    for (const member of members) rows.push(Object.assign(member, {isIndented: hasRow}));
  }
  if (rows.length === 1) return [{...rows[0], option: undefined}];
  const busiest = new Set([...rows].sort((a, b) => b.ns - a.ns).slice(0, MOST_TRACKS));
  all.leftOut = rows.length - busiest.size;
  return [all, ...rows.filter(track => busiest.has(track))];
})();

// By thread: whether the track has it.
function threadsOf(track) {
  const has = new Uint8Array(profile.threads.length);
  for (const thread of tracks[track].threads) has[thread] = 1;
  return has;
}
