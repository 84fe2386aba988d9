# A signal costs a few stops, and none once its handler is over.
load ../../helpers

setup_file() {
    compile "$BATS_FILE_TMPDIR/stop_count" calls/stop_count.c
}

# assert_stops_below LIMIT SCENE [COUNT]: in a hundred rounds of the scene.
assert_stops_below() {
    profile -q "$BATS_FILE_TMPDIR/stop_count" "${@:2}"
    assert_status 0
    ((output < $1)) || fail "$2 made $output stops in 100 rounds"
}

@test "system calls do not stop after a jump out of a handler" {
    assert_stops_below 20 jump
    assert_arc measure plain_call 5000
    assert_stops_below 20 fault-jump
}

@test "nor while a handler has switched stacks, and it still returns into its stub" {
    assert_stops_below 20 fault-switch
    assert_calls load_second 1
}

@test "a loop of signals has two stops for each, and is not taken for a storm" {
    local scene
    for scene in signal suspend; do
        # On arm64, a handler that has interrupted a system call is followed to its return.
        assert_stops_below "$(by_machine 225 725)" $scene 1000
        assert_arc - on_signal 1000
        assert_arc on_signal leaf 1000
    done
}

@test "system calls in a handler with probes do not stop" {
    assert_stops_below 20 inside
    assert_arc work_inside measure 1
}

@test "calls around a handler's end have their true callers, and it can return to any context" {
    compile handler_ends calls/handler_ends.c "$(assembly hazards/faults.S)"
    profile_unchanged -q -x 'unseen_*' -- ./handler_ends
    assert_status 0
    assert_arc - returning 10
    assert_arc - in_tail_call 10
    assert_arc main after_signal 20
    assert_calls on_fault 1
}
