#!/usr/bin/env bats
# The profiler's time is stated as its overhead, and is in no function of the program.
# shellcheck disable=SC2016,SC2154 # jq has its own $, and bats sets stderr.

load ../../helpers

# Samples of CPU time, samples of wall time, and timestamps.
MODES=(-q --wall --times)

setup_file() {
    cd "$BATS_FILE_TMPDIR" && compile delays timing/delays.c
    # The largest library at hand, which takes about a second to plan.
    ldd "$(command -v clang)" | awk '/libLLVM/ { print $3 }' >large-library
}

setup() {
    enter_scratch
    DELAYS=$BATS_FILE_TMPDIR/delays
    LARGE=$(<"$BATS_FILE_TMPDIR/large-library")
}

# assert_small NAME PERCENT: the function's total is under that much of the total of `work`.
assert_small() {
    assert_json "([named(\"$1\").total_ns] | add // 0) < $2 / 100 * named(\"work\").total_ns" ||
        json '.functions[] | select(.self_ns > 0) | "\(.name) \(.self_ns)"' | fail "$(cat)"
}

# Sets LAUNCHER to the child of the timeout LAUNCHER_JOB.
launcher_is_stopped() {
    LAUNCHER=$(tr -d ' ' <"/proc/$LAUNCHER_JOB/task/$LAUNCHER_JOB/children")
    [[ $LAUNCHER ]] && grep -q '^State:.T' "/proc/$LAUNCHER/status"
}

# profile_held_up MODE SCENE: the scene stops cyglaunch, which goes on after half a second.
profile_held_up() {
    rm -rf out
    exec_bounded cyglaunch -q -o out "$1" "$DELAYS" "$2" &
    LAUNCHER_JOB=$!
    wait_until launcher_is_stopped
    sleep 0.5
    kill -CONT "$LAUNCHER"
    wait "$LAUNCHER_JOB"
    load_profile
}

@test "the wait while a library is planned is overhead" {
    for mode in "${MODES[@]}"; do
        profile "$mode" -l 'libLLVM*' -f main -f delayed -f work "$DELAYS" library "$LARGE"
        assert_status 0
        assert_small delayed 50
        assert_json '.overhead_ns > named("delayed").total_ns'
    done
}

@test "start-up is overhead, and the summary says so" {
    compile linked timing/delays.c -Wl,--no-as-needed "$LARGE"
    profile --wall -l 'libLLVM*' ./linked nothing
    assert_contains "$stderr" 'Profiler overhead: '
    # Each moment of the one thread is the program's or the profiler's, but for its exit.
    assert_json '(.overhead_ns + ([.functions[].self_ns] | add)) / .wall_ns | . > 0.8 and . < 1.05'
    assert_json '([.functions[].self_ns] | add) < 2 * named("work").total_ns'
}

@test "a wait for room in the ring is overhead" {
    for mode in "${MODES[@]}"; do
        profile_held_up "$mode" ring
        assert_calls tiny 1000000
        assert_small delayed 30
        assert_json '.overhead_ns > 300e6'
    done
}

@test "a stop that cyglaunch is late to notice is overhead" {
    for mode in "${MODES[@]}"; do
        profile_held_up "$mode" stop
        assert_calls handler 1
        assert_small delayed 30
        assert_json '.overhead_ns > 300e6'
    done
}

@test "what a thread does after a long wait for cyglaunch keeps its time" {
    for mode in -q --wall; do
        profile_held_up "$mode" long-call >cpu-time
        assert_json "named(\"long_call\").total_ns > 0.7 * $(<cpu-time)"
    done
}

@test "the delivery of signals is no time of their handler" {
    for mode in -S "${MODES[@]}"; do
        profile "$mode" -F 3000 "$DELAYS" timer
        assert_status 0
        assert_small handler 3
    done
}

@test "under --times, tiny calls rank below a function that takes longer, also in many threads" {
    compile dense timing/dense_calls.c
    for threads in 1 8; do
        profile --times -x 'unprobed_*' ./dense $threads
        assert_calls tiny 16000000
        assert_json 'named("calling").total_ns / named("computing").total_ns | . > 0.02 and . < 0.7'
    done
}

# Eight threads on two cores take four times their CPU time, and on one core eight times.
@test "under --times, threads that compete for cores keep their waits for each other" {
    compile crowd timing/crowd.c
    local cores cpu_ns wall_ns
    cores=$(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')
    bounded taskset -c "$cores" cyglaunch -q -o out --times ./crowd >clocks
    read -r cpu_ns wall_ns <clocks
    load_profile
    assert_json "named(\"computing\").total_ns | . > 2 * $cpu_ns and . < 1.01 * $wall_ns"
}
