#!/usr/bin/env bats
# System calls and signals that are under way when cyglaunch detaches or is killed.

load ../../helpers
load ../../attach

start_unattended() {
    compile unattended calls/unattended.c
    start ./unattended "$@"
    # shellcheck disable=SC2034 # step counts with it.
    STEPS=0
}

last_round() {
    tail -n 1 target.out | cut -d ' ' -f 3
}

# detach_midway CALL
detach_midway() {
    start_unattended "$1"
    attach -d 10ms

    # The second attach finds the thread in the code that the first one left it in.
    attach -d 30ms --wall
    step
    assert_equal "$(last_round)" whole
    load_profile
    assert_json 'named("send_most") | .total_ns > 0'
    finish_target
}

# kill_at_every_step MODE...: enough steps for the launcher to pass on several signals.
kill_at_every_step() {
    compile kill_after attach/kill_after.c
    start_unattended "$@"
    local at
    for ((at = 1; at <= 36; at++)); do
        rm -rf out
        bounded "${USER_PREFIX[@]}" ./kill_after "$at" ./cyglaunch -q -S -F 1 -o out -p "$TARGET"
        step || fail "after a kill at step $at" "$(cat target.err)"
    done
    finish_target
}

has_only_traced_threads() {
    ! grep -qP '^TracerPid:\t0$' "/proc/$TARGET"/task/*/status
}

code_has_changed() {
    [[ $(code_sum) != "$PLAIN_CODE" ]]
}

@test "each call that can block ends as it does untraced" {
    compile blocking calls/blocking.c

    # These cannot be finished in a way that would survive a killed cyglaunch.
    local except='^(ready|recv_low_water|read_vmin_vtime|past_low_water_tcp|past_vmin)'
    bounded "${USER_PREFIX[@]}" ./blocking plain >untraced
    grep -Eqv "$except" untraced || fail 'no case ran'
    start sh -c 'echo ready $$; read -r _; exec ./blocking plain'
    attach_in_background -q
    echo >&7
    wait "$TARGET_JOB"
    wait "$LAUNCHER_JOB"
    diff <(grep -Ev "$except" untraced) <(grep -Ev "$except" target.out)
}

@test "a write that is blocked partway at a detach comes out whole" {
    detach_midway write
}

@test "so does a writev" {
    detach_midway writev
}

@test "so does a message of sendmmsg" {
    detach_midway sendmmsg
}

@test "so does a sendmsg of urgent data, with one mark at its end" {
    detach_midway urgent
}

@test "a transfer that ends during the recording leaves the vDSO as it was" {
    start_unattended writev
    PLAIN_CODE=$(code_sum)
    attach_in_background -S -F 1
    wait_until has_only_traced_threads
    kill -ALRM "$TARGET"
    wait_until code_has_changed
    step
    assert_equal "$(last_round)" whole
    assert_equal "$(code_sum)" "$PLAIN_CODE"
    finish_target
}

@test "whenever cyglaunch is killed, a writev keeps its registers and sends each byte once" {
    kill_at_every_step writev signalled
}

@test "so does a sendmmsg" {
    kill_at_every_step sendmmsg signalled
}

@test "whenever cyglaunch is killed, no signal is lost" {
    kill_at_every_step signals
}

@test "attaching and detaching do not start a timeout again" {
    [[ -e /proc/self/sched ]] || skip 'this kernel does not tell when a thread last ran'
    compile timed_wait calls/timed_wait.c

    # The clocks of different cores can be far apart, and cyglaunch must then assume a late start.
    start taskset -c "$(awk '{ print $39 }' /proc/self/stat)" ./timed_wait
    sleep 1.5
    attach -q -d 10ms
    attach -q -d 10ms
    wait "$TARGET_JOB" || fail "$(cat target.err)"
    assert_equal "$(awk '$1 == "late" && $2 < 1500' target.out | wc -l)" 2 "$(cat target.out)"
}
