# Signals that come faster than their stops can be handled.
load ../../helpers

setup_file() {
    compile "$BATS_FILE_TMPDIR/fast_signals" fast_signals.c
}

setup() {
    enter_scratch
    cp "$BATS_FILE_TMPDIR/fast_signals" .
}

# Runs the scene with samples only, and then with probes.
assert_finishes() {
    profile -q -S ./fast_signals "$1"
    assert_status 0
    profile -q ./fast_signals "$1"
    assert_status 0
    assert_json .counts_complete
}

assert_exact_counts() {
    assert_calls leaf 300000
    assert_calls on_tick "$output"
}

@test "a fast timer leaves the program time to work and to fork, with its own mask" {
    assert_finishes interval
    assert_exact_counts
}

@test "the handlers of a fast timer do not nest without end" {
    assert_finishes nested
    assert_exact_counts
}

@test "a fast timer that is ignored, beside one that counts its overruns" {
    assert_finishes two-timers
    assert_exact_counts
}

@test "a handler of a fast timer that leaves by siglongjmp" {
    assert_finishes jumps
}

@test "queued signals, and those that a handler raises, are not held back" {
    assert_finishes backlogs
    assert_calls on_tick 200
}

@test "an attached process that its timer would starve is let go" {
    exec_bounded ./fast_signals until-told >log &
    local target=$!
    wait_until grep -qs pid log
    profile -q -p "$(sed -n 's/^pid //p' log)"
    touch stop
    wait $target
    assert_status 0
    assert_json '.counts_complete == false and any(.notes[]; contains("signals came faster"))'
}
