#!/usr/bin/env bats
# Kills cyglaunch after each single change that it makes to an attached process, in turn.

load ../../helpers
load ../../attach

# What a launcher could leave behind. A runtime such as Go's maps memory of its own as it runs.
traces() {
    grep -E ' r-xp |memfd' "/proc/$TARGET/maps"
    ls "/proc/$TARGET/fd"
    code_sum
}

# attach_killed STEP OPTION...: fails with status 3 if the run has fewer steps than that.
attach_killed() {
    local step=$1 status=0
    shift
    rm -rf out
    kill -CONT "$TARGET"
    bounded "${USER_PREFIX[@]}" env ${FREEZE:+STOP_FIRST=$TARGET} ./kill_after "$step" \
        ./cyglaunch -q -o out -p "$TARGET" -d 1ms "$@" || status=$?
    return "$status"
}

# The target rests while it is looked at, since it would take every core from the test.
assert_recovers() {
    attach -q -d 1ms -S -F 1 || fail "after $1" "$(cat target.out target.err)"
    kill -STOP "$TARGET"
    assert_equal "$(traces)" "$BEFORE" "the target after $1"
}

has_new_code() {
    [[ $(MODULE=/target code_sum) != "$PLAIN_CODE" ]]
}

# Kills a run while its probes are in. The target runs on with them for a moment.
leave_probes() {
    kill -CONT "$TARGET"
    attach_in_background -q -F 0
    wait_until has_new_code
    kill -KILL "$LAUNCHER"
    wait "$LAUNCHER_JOB" || true
    STARTED=("$TARGET")
    sleep 0.01
    grep -q memfd "/proc/$TARGET/maps" || fail "the killed run left nothing to clean up"
}

# [FREEZE=1] kill_at_every_step PROGRAM
# With FREEZE, the target does not run between a kill and the next attach.
kill_at_every_step() {
    compile kill_after attach/kill_after.c
    compile target "attach/$1"
    # In an emulator, a target of normal priority makes the test twice as long.
    TARGET_SECONDS=1200 start nice -n $((${PATIENCE:-1} > 1 ? 19 : 0)) ./target
    BEFORE=$(traces) PLAIN_CODE=$(MODULE=/target code_sum)

    local step status
    for ((step = 1; ; step++)); do
        attach_killed "$step" -F 0 && status=0 || status=$?
        assert_recovers "a kill at step $step of an attach and a detach"
        ((status == 0)) || break
    done
    assert_equal "$status" 3 "the status of the run that was not killed"
    ((step > 50)) || fail "an attach and a detach took only $step steps"
    echo "steps: $step"

    for ((step = 1; ; step++)); do
        leave_probes
        attach_killed "$step" -S -F 1 && status=0 || status=$?
        assert_recovers "a kill at step $step of a clean-up"
        ((status == 0)) || break
    done
    assert_equal "$status" 3 "the status of the clean-up that was not killed"
    ((step > 15)) || fail "a clean-up took only $step steps"
    kill -CONT "$TARGET"
    finish_target
}

@test "a C program with four busy threads" {
    kill_at_every_step small_calls.c
}

@test "the same, with no chance to run before the next attach" {
    FREEZE=1 kill_at_every_step small_calls.c
}

# The stubs are written while the target runs, and so while it is back in its wait.
@test "a kill after any write leaves epoll_wait waiting" {
    compile kill_after attach/kill_after.c
    compile target attach/event_loop.c
    start ./target
    local step=0 status=0
    while ((status == 0)); do
        wait_until has_state S
        ONLY_WRITES=1 attach_killed $((++step)) -F 0 -f main || status=$?
        wait_until has_state S
        attach -q -d 1ms -S -F 1
    done
    assert_equal "$status" 3 "the status of the run that was not killed"
    ((step > 5)) || fail "an attach and a detach took only $step writes"
    finish_target
    assert_equal "$(grep -c failed target.out)" 0 "the waits that failed"
}

@test "a Go program" {
    kill_at_every_step preempted.go
}

@test "a Go program is preempted and recovers from faults with the probes left in" {
    compile target attach/preempted.go
    start ./target
    BEFORE=$(traces)
    attach_until_called main.add main.halve
    kill -KILL "$LAUNCHER"
    wait "$LAUNCHER_JOB" || true
    sleep 1
    assert_recovers 'a second with no launcher'
    kill -CONT "$TARGET"
    finish_target
}

@test "a program with preemptive user-level threads" {
    kill_at_every_step green_threads.c
}
