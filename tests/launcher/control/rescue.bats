#!/usr/bin/env bats
# The launcher runs short of something, or the target writes over what they share.

load ../../helpers

# under_limit ULIMIT_ARGUMENTS ARGUMENT
under_limit() {
    compile growing faults/growing.c
    run --separate-stderr bounded bash -c "ulimit $1; exec cyglaunch -o out ./growing $2"
}

@test "with hardly a descriptor to spare, the program is still counted" {
    under_limit '-n 16' children
    assert_status 0
    assert_equal "$output" '100 ended well'
    load_profile
    assert_json .counts_complete
}

@test "out of memory: the program carries on, and the recording opens" {
    under_limit '-S -v 300000' threads
    assert_status 125
    assert_equal "$output" '100 ended well'
    assert_contains "$stderr" 'ran out of memory'
    load_profile
}

@test "threads past the room for rings run unharmed, and their loss is shown" {
    under_limit '-f 4000' threads
    assert_equal "$output" '100 ended well'
    load_profile
    assert_json '.lost_events > 0'
}

@test "a target that scribbles on its ring neither crashes nor hangs the launcher" {
    compile scribble faults/scribble.c -I"$ROOT"
    for seed in 1 2 3; do
        for mode in -q --times; do
            profile "$mode" ./scribble "$seed"
            assert_status 0
            assert_equal "$output" 'done'
            assert_json '.lost_events > 0'
            bounded cygreport --format cyglog -o log out/cygdata.*
        done
    done
}
