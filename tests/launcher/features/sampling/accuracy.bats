#!/usr/bin/env bats
# The shares of work that a sampler could easily misjudge.
# Runs alone: on a busy machine, it has to record for several times as long.
# shellcheck disable=SC2154 # bats sets output.

load ../../../helpers
load split

@test "eight busy threads are measured by their CPU time, and keep their names" {
    split "$SPLIT" threads -S
    assert_total busy_thread 1600
    run bounded cygreport runs/1
    assert_contains "$output" 'odd) R (name'
}

@test "the same with musl, whose threads have no unwind tables" {
    COMPILER=musl-gcc compile musl sampling/split.c -static
    split ./musl threads -S
}

@test "work with the sampler's own period is measured" {
    assert_mixed_split -F 3989 "$SPLIT" periodic
}

@test "time in the kernel goes to its caller" {
    assert_mixed_split -F 2000 "$SPLIT" kernel
    assert_json 'named("read").total_ns >= 0.9 * named("thirty").total_ns'
}

# On a busy machine, some stops miss their preemption. With none, the calls get over ninety per cent.
@test "short system calls do not get the time of the code before them" {
    POINTS=10 MIN_RUNS=8 assert_split -S "$SPLIT" short-calls 200
    POINTS=10 MIN_RUNS=8 assert_split -f main "$SPLIT" short-calls 200
}

# On a busy machine, some stops miss their preemption and give the faults ten points too many. With
# no preemption, they get fifty too many.
@test "page faults do not get the time of the code before them" {
    POINTS=20 MIN_RUNS=12 assert_split -S "$SPLIT" faults 200
}

@test "work in the kernel that puts off a preemption keeps its time" {
    POINTS=8 MIN_RUNS=8 assert_split -S "$SPLIT" unmapping 300
}

@test "so does such work on the launcher's own core" {
    taskset -pc "$(awk '{ print $39 }' /proc/self/stat)" "$BASHPID" >/dev/null
    POINTS=5 MIN_RUNS=8 assert_split -S "$SPLIT" unmapping 500
}

@test "a sleep costs no CPU time" {
    assert_mixed_split -F 4000 "$SPLIT" sleeps
    assert_total main 200
    assert_json '([named("usleep").total_ns] | add // 0) < 0.05 * named("main").total_ns'
}
