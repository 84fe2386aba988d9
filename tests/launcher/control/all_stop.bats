#!/usr/bin/env bats
# Changes that wait for all threads of an address space to stop.

load ../../helpers

recording_has_work() {
    load_profile && (($(json '[named("work") | .calls] | add // 0') > 0))
}

@test "a thread that is slow to stop does not hold up other processes' checkpoints" {
    compile stuck stuck_child.c
    mkfifo input
    exec_bounded cyglaunch -q --paused -o out ./stuck <input >launcher.pid &
    local job=$!
    exec 7>input
    wait_until test -s launcher.pid

    # Both processes are to get probes now, but the child cannot stop until the input ends.
    kill -USR1 "$(<launcher.pid)"
    wait_until recording_has_work
    assert_json '.exit_status == null'

    exec 7>&-
    wait "$job"
}
