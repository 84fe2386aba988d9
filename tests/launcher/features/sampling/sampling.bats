#!/usr/bin/env bats
# Samples: their shares, their stacks and their names.
# Runs alone: on a busy machine, it has to record for several times as long.
# shellcheck disable=SC2016,SC2154 # jq has its own $, and bats sets stderr.

load ../../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" && compile split sampling/split.c
}

setup() {
    enter_scratch
    SPLIT=$BATS_FILE_TMPDIR/split
}

# [PREFIX=TEXT] shares: the percentages of the three functions in their sum.
shares() {
    json '[("sixty", "thirty", "ten") as $name | [named($prefix + $name).total_ns] | add // 0]
        | add as $sum | map(. * 100 / $sum) | tojson' --arg prefix "${PREFIX:-}"
}

# is_precise POINTS: over the runs so far, each share has a standard error of at most a fifth of that.
is_precise() {
    jq -es --argjson points "$1" 'length as $n | transpose | all((add / $n) as $mean
        | map(pow(. - $mean; 2)) | add / ($n - 1) / $n | sqrt <= $points / 5)' shares.jsonl >/dev/null
}

# [POINTS=3] [MIN_RUNS=2] assert_split [OPTION]... PROGRAM [ARG]...
# The three functions have 60, 30 and 10 per cent of their sum. Sets RUNS, and loads their sum.
#
# A busy machine gives fewer and heavier samples, so runs are added until their mean is precise. No
# run is dropped, and how many there are does not depend on whether the mean is right.
assert_split() {
    local points=${POINTS:-3}
    rm -rf runs shares.jsonl
    mkdir runs
    for ((RUNS = 1; ; RUNS++)); do
        profile "$@"
        assert_status 0
        shares >>shares.jsonl
        mv out/cygdata.* "runs/$RUNS"
        ((RUNS < ${MIN_RUNS:-2})) || ! is_precise "$points" || break
        ((RUNS < 200)) || fail 'the shares do not settle:' "$(<shares.jsonl)"
    done
    load_profile runs/*
    shares | jq -e --argjson points "$points" '[., [60, 30, 10]] | transpose
        | all(.[0] - .[1] | fabs <= $points)' >/dev/null || fail "shares: $(shares), from" "$(<shares.jsonl)"
}

# assert_total NAME MS: the function has that much time in each run, less what falls after its last sample.
assert_total() {
    assert_json "named(\"$1\").total_ns / 1e6 / $RUNS / $2 / ${PATIENCE:-1} | . > 0.94 and . < 1.03"
}

# Where the three functions take turns, every sample adds to the error, and two runs say little of it.
assert_mixed_split() {
    POINTS=4 MIN_RUNS=8 assert_split -S "$@" 200
}

# assert_under ROOT PERCENT: that much of all sampled time has ROOT on its stack.
assert_under() {
    assert_json "([named(\"$1\").total_ns] | add) >= $2 / 100 * ([.functions[].self_ns] | add)"
}

assert_whole_stacks() {
    assert_json '.samples > 0 and .truncated_samples <= $runs + .samples * 0.005' --argjson runs "$RUNS"
}

# split PROGRAM SCENE [OPTION]...
split() {
    assert_split "${@:3}" "$1" "$2"
    assert_whole_stacks
}

@test "a split is measured, with and without probes, in CPU time" {
    split "$SPLIT" plain -S
    assert_total main 300
    split "$SPLIT" plain
}

@test "stacks go through libc, the PLT, the vDSO and a signal frame" {
    for scene in libc plt vdso signal; do
        split "$SPLIT" $scene -S
        assert_under main 98
    done
}

@test "stacks are whole in static programs" {
    for flag in -static -static-pie; do
        compile static sampling/split.c $flag
        split ./static signal -S
        assert_under main 98
    done
}

@test "stacks are whole with musl, which has no unwind tables" {
    COMPILER=musl-gcc compile musl sampling/split.c -static
    for scene in libc threads; do
        split ./musl $scene -S
    done
}

@test "stacks are whole in lld's layout, whose PLT has no unwind table" {
    COMPILER=clang compile lld sampling/split.c -fuse-ld=lld
    split ./lld plt -S
}

@test "stacks are whole without optimization, and with only frame pointers or .debug_frame" {
    compile plain sampling/split.c -O0
    split ./plain libc -S
    compile bare sampling/split.c -g0 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
    split ./bare plain -S
    compile debug sampling/split.c -fno-asynchronous-unwind-tables
    split ./debug libc -S
}

@test "the .debug_frame entry of a discarded function is not used for other code" {
    # Its entry starts at address 0, and is large enough to cover the whole program.
    cat >debug.c <<'END'
__asm__(".pushsection .text.unused, \"ax\"; .cfi_startproc; .cfi_def_cfa_offset 1000;"
        ".skip 0x10000; .cfi_endproc; .popsection");
#include "sampling/split.c"
END
    compile debug debug.c -fno-asynchronous-unwind-tables -fpie -pie -Wl,--gc-sections
    split ./debug plain -S
}

@test "stacks are whole in Go, also when it is stripped" {
    for flags in -ldflags= -ldflags=-s; do
        compile split sampling/split.go $flags
        PREFIX=main. assert_split -S ./split
        assert_json 'named("main.burn").total_samples >= named("main.spin").self_samples'
        assert_under runtime.main 90
    done
}

@test "a deep stack reaches its root" {
    split "$SPLIT" deep -S
    profile -S "$SPLIT" very-deep
    assert_json 'named("descend").total_samples > 0 and .truncated_samples == 0'
    assert_under main 95
}

@test "eight busy threads are measured by their CPU time, and keep their names" {
    needs_prompt_ticks
    split "$SPLIT" threads -S
    assert_total busy_thread 1600
    run bounded cygreport runs/1
    assert_contains "$output" 'odd) R (name'
}

@test "a thousand idle threads hide nothing, within a low limit on descriptors" {
    ulimit -n 1024
    split "$SPLIT" idle -S
}

@test "work with the sampler's own period is measured" {
    assert_mixed_split -F 3989 "$SPLIT" periodic
}

@test "time in the kernel goes to its caller" {
    needs_prompt_ticks
    assert_mixed_split -F 2000 "$SPLIT" kernel
    assert_json 'named("read").total_ns >= 0.9 * named("thirty").total_ns'
}

# On a busy machine, some stops miss their preemption. With none, the calls get over ninety per cent.
@test "short system calls do not get the time of the code before them" {
    needs_prompt_ticks
    POINTS=10 MIN_RUNS=8 assert_split -S "$SPLIT" short-calls 200
    POINTS=10 MIN_RUNS=8 assert_split -f main "$SPLIT" short-calls 200
}

# On a busy machine, some stops miss their preemption and give the faults ten points too many. With
# no preemption, they get fifty too many.
@test "page faults do not get the time of the code before them" {
    needs_prompt_ticks
    POINTS=20 MIN_RUNS=12 assert_split -S "$SPLIT" faults 200
}

@test "work in the kernel that puts off a preemption keeps its time" {
    needs_prompt_ticks
    POINTS=8 MIN_RUNS=8 assert_split -S "$SPLIT" unmapping 300
}

@test "a sleep costs no CPU time" {
    needs_prompt_ticks
    assert_mixed_split -F 4000 "$SPLIT" sleeps
    assert_total main 200
    assert_json '([named("usleep").total_ns] | add // 0) < 0.05 * named("main").total_ns'
}

@test "--wall names each wait and its system call, and wakes nobody" {
    for flag in -O2 -O0; do
        compile waits sampling/waits.c $flag
        profile -S --wall ./waits
        assert_status 0
        local name ns wakings
        for line in "${lines[@]}"; do
            read -r name ns wakings <<<"$line"
            assert_json "named(\"$name\").total_ns / $ns | . > 0.75 and . < 1.25"
        done
        assert_equal "${#lines[@]} $name" '4 reader'
        # Only a stop can tell the frame pointer, on which unoptimized code depends.
        ((wakings <= 5)) || fail "the reader was woken $wakings times"
        grep -E "nanosleep +sleeper" <<<"$stderr"
        grep -E "poll +poller" <<<"$stderr"
        grep -E "read +reader" <<<"$stderr"
    done
}

@test "generated code is named by its perf map, and a stack that ends in it is marked" {
    compile generated sampling/generated.c
    profile -S ./generated named
    rm "$output"
    assert_json 'named("with frame").self_samples > 0 and ([named("replaced")] == [])'
    assert_json 'named("main").total_samples >= named("with frame").self_samples'
    assert_json '.truncated_samples - named("without frame").self_samples | . >= 0 and . <= 2'
    profile -S ./generated
    assert_contains "$stderr" --perf-basic-prof
}

@test "a worker has its master's names only for generated code that the two share" {
    compile generated sampling/generated.c
    profile -S ./generated named shared
    rm "$output"
    assert_json 'named("with frame").self_samples > 0'
    profile -S ./generated named private
    rm "$output"
    assert_json '[named("with frame")] == [] and named("[jit]").self_samples > 0'
}

@test "a hot JavaScript function appears by name" {
    profile -S node --perf-basic-prof --no-turbo-inlining "$PROGRAMS/sampling/hot.js"
    rm "$output"
    assert_json '.functions | max_by(.self_ns).name | contains("hotLoop")'
    assert_json '.truncated_samples < 0.1 * .samples'
}

@test "a hot Java method appears by name" {
    javac -d . "$PROGRAMS/sampling/Hot.java"
    profile -S java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Hot
    rm "$output"
    assert_json '.functions | max_by(.self_ns).name | startswith("int Hot.") or startswith("void Hot.")'
}
