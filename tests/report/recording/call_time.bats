#!/usr/bin/env bats
# Under --times, the launcher's sums, the call tree and the sums of a cut recording are the same.

load ../../helpers

# assert_tree_matches_sums [OPTION]... RECORDING: the self and total time of every function.
# Folded stacks round each line to a microsecond.
assert_tree_matches_sums() {
    load_profile "$@"
    bounded cygreport --format folded "$@" >stacks
    assert_json '.time_source == "timestamps" and any(.functions[]; .total_ns > 1e6)'
    assert_equal "$(json '($folded | split("\n")[:-1] | map(split(" ") | {path: .[0] | split(";"), us: .[1] | tonumber}))
        as $lines | .functions[] | select(.total_ns) | .name as $name
        | {name, self: (.self_ns / 1000), total: (.total_ns / 1000),
           tree_self: ([$lines[] | select(.path[-1] == $name).us] | add // 0),
           tree_total: ([$lines[] | select(any(.path[]; . == $name)).us] | add // 0)}
        | select([.self - .tree_self, .total - .tree_total | fabs] | max > ($lines | length) + 1)' \
        -c --rawfile folded stacks)" '' "the functions that differ with $*"
}

assert_times_agree() {
    local tid
    for tid in $(json '.threads[].tid'); do
        assert_tree_matches_sums --thread "$tid" out/cygdata.*
    done
    assert_tree_matches_sums out/cygdata.*
    head -c -1 out/cygdata.* >cut_off
    assert_tree_matches_sums cut_off
}

@test "a function in a mutual recursion has the time of the calls under it" {
    compile app report/mutual.c
    profile --times ./app
    assert_json 'named("odd").total_ns > named("even").self_ns / 2'
    assert_times_agree
}

@test "a fiber's time counts once, for the thread that ran it" {
    compile app report/moving_fiber.c
    profile --times ./app
    assert_json '.threads | length == 3'
    assert_times_agree
    # In the parent it is one whole call, made of three stretches.
    load_profile --pid "$(json '.threads[0].pid')" out/cygdata.*
    assert_json 'named("fiber_main") | .calls == 1 and (.max_ns - .total_ns | fabs) <= 1'
}
