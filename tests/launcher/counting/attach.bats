#!/usr/bin/env bats
# --counts in a process that was attached to.

load ../../helpers
load ../../attach

@test "SIGUSR1 switches the counters on and off, and a detach leaves nothing behind" {
    start_steps
    local before
    before=$(snapshot)
    PLAIN_SUM=$(program_sum)
    attach_in_background -c --paused
    step
    for _ in 1 2; do
        kill -USR1 "$LAUNCHER"
        wait_until is_patched
        step
        kill -USR1 "$LAUNCHER"
        wait_until is_plain
        step
    done
    detach
    load_profile
    assert_calls inner 0
    assert_arc inner work 2
    assert_arc work leaf 2000
    assert_equal "$(snapshot)" "$before"
    step
}

@test "busy threads are counted at checkpoints, and survive a killed launcher" {
    compile target attach/small_calls.c
    start ./target
    local before
    before=$(code_sum)
    for _ in 1 2; do
        attach_in_background -q -c
        wait_until has_checkpointed_calls triple
        kill -KILL "$LAUNCHER"
        assert_job_status "$LAUNCHER_JOB" 137
    done
    attach -q -c -d 50ms
    load_profile
    assert_equal "$(arc_calls triple_plus triple)" "$(calls_of triple)"
    assert_equal "$(code_sum)" "$before"
    finish_target
}

# The counters of a second module do not start at 0, which changes the bytes of its stubs.
@test "the counters that a killed launcher left in several modules are all removed" {
    compile target attach/small_calls.c
    start ./target
    local before
    before=$(code_sum)
    attach_in_background -q -c -l libc.so.6
    wait_until has_checkpointed_calls triple
    kill -KILL "$LAUNCHER"
    assert_job_status "$LAUNCHER_JOB" 137
    attach -q -S -d 1ms
    assert_equal "$(code_sum)" "$before"
    finish_target
}
