#!/usr/bin/env bats
# What was not measured is never shown as zero, nor a bound as exact.
# shellcheck disable=SC2016 # jq has its own $.

load ../../helpers
load ../../exports

# tree_total NAME: the microseconds under the function in folded stacks.
tree_total() {
    bounded cygreport --format folded out/cygdata.* 2>/dev/null |
        awk -v name="$1" 'index(";" $1 ";", ";" name ";") { sum += $2 } END { print sum }'
}

assert_flat_matches_tree() {
    assert_json 'named($name).total_ns / 1000 - $tree | fabs < 10' --arg name "$1" --argjson tree "$(tree_total "$1")"
}

@test "a run in which no sample fell has no times" {
    compile partial report/partial.c
    profile -F 1 ./partial
    assert_json '.samples == 0 and .calls > 0 and all(.functions[]; .self_ns == null and .total_ns == null)'
    export_as pprof
    run -0 env HOME="$PWD" go tool pprof -raw pprof
    assert_contains "$output" 'calls/count[dflt] samples/count'$'\n'
    compile mutual report/mutual.c
    bounded cyglaunch -q -o sampled ./mutual
    run -0 bounded cygreport --diff out/cygdata.* sampled/cygdata.*
    [[ $output != *'base self'* ]] || fail "$output"
}

@test "calls that are still open have their time, in a live recording and a killed one" {
    compile app report/open_calls.c
    mkfifo input
    exec_bounded cyglaunch -q -o out --times ./app <input &
    job=$!
    exec 7>input
    has_waited() { load_profile 2>/dev/null && [[ $(json 'named("inner").self_ns > 5e8') == true ]]; }
    wait_until has_waited
    kill -KILL "$(pgrep -P "$job")"
    wait "$job" || true
    load_profile
    assert_calls leaf 1
    assert_json 'named("inner").self_ns as $waited | $waited > 5e8 and $waited <= .wall_ns
        and named("outer").total_ns >= $waited and named("inner").max_ns == null'
    assert_flat_matches_tree outer
    assert_contains "$(bounded cygreport out/cygdata.* | tr '\n' ' ')" 'Calls that had not returned are timed only'
    export_as chrome
    assert_equal "$(jq -c '[.traceEvents[] | select(.args.suspended).name]' chrome)" '["inner","outer","main"]'
}

@test "a fiber that is never resumed keeps the time that it had" {
    compile app report/open_calls.c
    profile --times ./app fiber
    assert_json 'named("generate").self_ns > 9e7 and named("fiber_main").total_ns >= named("generate").total_ns'
    assert_flat_matches_tree generate
}

@test "the time of a function with an unprobed exit is marked as a bound" {
    compile app report/hidden_exit.c
    profile --times ./app
    assert_json 'named("opaque").time_is_bound and named("main").time_is_bound == null'
    assert_contains "$stderr" 'opaque (at most)'
}

@test "Go under --times has the times of its samples, or none" {
    compile busy report/busy.go
    profile --times ./busy
    assert_calls main.work 10
    assert_json '.time_source == "samples" and named("main.work").self_ns > 0 and named("main.work").max_ns == null'
    assert_flat_matches_tree main.work
    profile --times sh -c './busy; true'
    assert_json 'named("main.work").self_ns > 0'
    profile --times -F 0 ./busy
    assert_json 'named("main.work") | .self_ns == null and .min_ns == null'
    assert_contains "$(bounded cygreport --format trace --focus main.work out/cygdata.*)" '-  main.work'
    export_as chrome --focus main.work
    assert_equal "$(jq -c '[.traceEvents[] | select(.name == "main.work").ph] | [unique, length]' chrome)" '[["i"],10]'
}

@test "with more paths than a tree holds, each function keeps its calls bottom-up" {
    compile app exports/many_paths.c
    profile -F 0 ./app
    export_as folded --reverse --depth 1
    assert_equal "$(sort folded)" "$(json '.functions[] | "\(.name) \(.calls)"' | sort)"
    export_as folded --reverse --depth 2
    assert_equal "$(awk '$1 == "f1;e1" { print $2 }' folded)" "$(arc_calls e1 f1)"
    export_as tree
    assert_contains "$(xargs <tree)" 'The figures are lower bounds'
}

@test "two names with one hash stay two" {
    # XXH3 multiplies each 8 bytes by the next 8, after mixing in these, so the next 8 are ignored.
    local zeroing=$'\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe' tail=_and_the_same_long_tail
    compile_orders
    objcopy --redefine-sym "leak=${zeroing}firstone$tail" --redefine-sym "borrow=${zeroing}otherone$tail" orders
    profile -F 0 ./orders
    export_as callgrind
    export_as pprof
    for name in firstone otherone; do
        grep -q "$name" callgrind
        zcat <pprof | grep -aq "$name"
    done
}

@test "pprof's mappings have the offset of their code in the file" {
    compile_orders -no-pie
    profile ./orders
    export_as pprof
    read -r offset address < <(readelf -lW orders | awk '$1 == "LOAD" && / E / { print $2, $3 }')
    mapping=$(HOME=$PWD bounded go tool pprof -raw pprof | awk '$1 == "1:" && /\/orders / { print $2 }' | tail -n 1)
    assert_equal "${mapping%%/*} ${mapping##*/}" "$(printf '0x%x 0x%x' "$address" "$offset")"
}
