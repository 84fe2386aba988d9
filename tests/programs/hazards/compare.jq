# Compares a JSON profile with the "expect CALLER CALLEE CALLS" lines in $stated, which hazard.h
# describes, and prints each difference. $libc is true where libc is probed.
def name: .symbol // .name | sub("\\.(isra|constprop|part)\\..*"; "");
def sums(key): reduce .[] as $item ({}; .[$item | key] += $item.calls) | with_entries(select(.value > 0));

[$stated | split("\n")[] | split(" ") | select(.[0] == "expect")
 | {caller: .[1], callee: .[2], calls: (.[3] | tonumber)}] as $expected
| .functions as $functions
| [.arcs[] | {caller: (if .caller then $functions[.caller] | name elif .caller_unknown then "unknown" else "-" end),
              callee: ($functions[.callee] | name), calls}] as $arcs
| [$expected[] | .callee, .caller] as $own
| (select($expected == []) | "the program stated nothing"),
  (select(.lost_events != 0) | "\(.lost_events) events were lost"),
  (.samples as $all | $functions[] | select(.total_samples > $all) | "\(name) is in more samples than there are"),
  ($expected | group_by(.callee)[]
   | .[0].callee as $callee
   | (map(.calls) | add) as $calls
   | ([$functions[] | select(name == $callee) | .calls] | add) as $counted
   | any(.[]; .caller == "?") as $optional
   | if $optional and $counted == null then empty
     elif ($counted // 0) != $calls then "\($callee): expected \($calls) calls, got \($counted)"
     elif $optional or any(.[]; .caller == "*") then empty
     else
       sums(.caller | if startswith("~") then (if $libc then "libc" else .[1:] end) else . end) as $want
       | ($arcs | map(select(.callee == $callee))
          | sums(.caller | if $want.libc and . != "-" and . != "unknown" and (IN($own[]) | not) then "libc" else . end)) as $got
       | select($got != $want) | "\($callee): expected callers \($want), got \($got)"
     end)
