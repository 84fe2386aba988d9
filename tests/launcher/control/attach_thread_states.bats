#!/usr/bin/env bats
# Threads in states that are easy to overlook, while probes come and go.

load ../../helpers
load ../../attach

# start_in_state KIND. The C library must leave rseq to the program.
start_in_state() {
    compile target attach/thread_state.c
    start env GLIBC_TUNABLES=glibc.pthread.rseq=0 ./target "$1"
    ! grep -q skip target.out || skip "this kernel has no $1"
}

# Each attach borrows a thread twice or more, at whatever instruction it is.
attach_often() {
    for _ in 1 2 3 4 5 6 7 8; do
        attach -q -d 10ms
    done
    load_profile
}

refuse() {
    compile refusing attach/refusing.c
    USER_PREFIX+=(./refusing "$1")
}

@test "a restartable sequence loses no update" {
    start_in_state rseq
    attach_often
    assert_json '.probes.jump > 0'
    finish_target
}

@test "nor does it on a kernel that cannot tell where the sequence is" {
    start_in_state rseq
    refuse rseq-request
    attach_often
    assert_json '.probes.jump > 0'
    finish_target
}

@test "nothing is written below a stack pointer that points into data" {
    start_in_state scratch
    attach_often
    assert_json '.probes.jump > 0'
    finish_target
}

@test "a thread that has its system calls dispatched gets none of cyglaunch's" {
    start_in_state dispatch
    attach_often
    assert_json '.counts_complete == false and .probes.jump == 0'
    finish_target
}

# On arm64 the two have one thread pointer, and so no rings.
attach_to_sharer() {
    if [[ $MACHINE == x86_64 ]]; then
        attach_until_called triple
        detach
    else
        attach -d 200ms
        assert_contains "$(tr '\n' ' ' <attach.err)" 'shared it with another'
    fi
}

@test "a process that shares the target's memory is attached to as well" {
    start_in_state sharer
    STARTED+=("$(pgrep -P "$TARGET")")
    attach_to_sharer
    refuse kcmp
    attach_to_sharer
    finish_target
}

@test "user-level threads that are suspended in a signal handler go on" {
    compile target attach/green_threads.c
    start ./target
    local before
    before=$(snapshot)
    attach_often
    attach_until_called triple
    detach
    assert_equal "$(snapshot)" "$before"
    finish_target
}

@test "so do those whose registers a handler has copied away" {
    compile target attach/green_threads.c
    start ./target copy
    attach_often
    attach_until_called triple
    detach
    finish_target
}

@test "and those of a launched program that is paused and resumed" {
    compile steps_in_turn attach/green_threads.c
    start ./cyglaunch -q -o out --paused ./steps_in_turn
    local launcher
    launcher=$(status_field TracerPid)
    PLAIN_SUM=$(program_sum)
    for _ in 1 2 3 4; do
        kill -USR1 "$launcher"
        wait_until is_patched
        kill -USR1 "$launcher"
        wait_until is_plain
    done
    kill -USR1 "$launcher"
    wait_until has_checkpointed_calls triple
    finish_target
}
