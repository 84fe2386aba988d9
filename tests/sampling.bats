#!/usr/bin/env bats
# Samples: their shares, their stacks and their names.
# Runs alone: it needs samples from short runs, which a busy machine does not give.
# shellcheck disable=SC2016,SC2154 # jq has its own $, and bats sets stderr.

load helpers

# Shares are statistics, and a loaded machine gives few samples. A bias fails every try.
# shellcheck disable=SC2034
BATS_TEST_RETRIES=2

setup_file() {
    cd "$BATS_FILE_TMPDIR" && compile split sampling/split.c
}

setup() {
    enter_scratch
    SPLIT=$BATS_FILE_TMPDIR/split
}

# assert_split [POINTS] [PREFIX]: the three functions have 60, 30 and 10 per cent of their sum.
assert_split() {
    local shares
    shares=$(json '[("sixty", "thirty", "ten") as $name | [named($prefix + $name).total_ns] | add]
        | add as $sum | map(. * 100 / $sum) | tojson' --arg prefix "${2:-}")
    jq -e --argjson points "${1:-3}" '[., [60, 30, 10]] | transpose
        | all(.[0] - .[1] | fabs <= $points)' <<<"$shares" >/dev/null || fail "shares: $shares"
}

# assert_under ROOT PERCENT: that much of all sampled time has ROOT on its stack.
assert_under() {
    assert_json "([named(\"$1\").total_ns] | add) >= $2 / 100 * ([.functions[].self_ns] | add)"
}

assert_whole_stacks() {
    assert_json '.samples > 0 and .truncated_samples <= 1 + .samples * 0.005'
}

# split PROGRAM SCENE [OPTION]...
split() {
    profile "${@:3}" "$1" "$2"
    assert_status 0
    assert_split
    assert_whole_stacks
}

@test "a split is measured, with and without probes, in CPU time" {
    split "$SPLIT" plain -S
    assert_json 'named("main").total_ns | . > 380e6 and . < 420e6'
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

@test "stacks are whole in Go, also when it is stripped" {
    for flags in -ldflags= -ldflags=-s; do
        compile split sampling/split.go $flags
        profile -S ./split
        assert_split 3 main.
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
    split "$SPLIT" threads -S
    assert_json 'named("busy_thread").total_ns | . > 1500e6 and . < 1650e6'
    run bounded cygreport out/cygdata.*
    assert_contains "$output" 'odd) R (name'
}

@test "a thousand idle threads hide nothing, within a low limit on descriptors" {
    ulimit -n 1024
    split "$SPLIT" idle -S
}

@test "work with the sampler's own period is measured" {
    profile -S -F 3989 "$SPLIT" periodic 1200
    assert_split 4
}

@test "time in the kernel goes to its caller" {
    profile -S -F 2000 "$SPLIT" kernel 1000
    assert_split 4
    assert_json 'named("read").self_ns >= 0.9 * named("thirty").total_ns'
}

@test "a sleep costs no CPU time" {
    profile -S -F 4000 "$SPLIT" sleeps 800
    assert_split 4
    assert_json '([named("usleep").total_ns] | add // 0) < 0.05 * named("main").total_ns'
}

@test "--wall names each wait and its system call, and wakes nobody" {
    for flag in -O2 -O0; do
        compile waits sampling/waits.c $flag
        profile -S --wall ./waits
        assert_status 0
        assert_json '[named("sleeper", "poller", "worker", "reader").total_ns / 1e6]
            | [., [300, 150, 100, 550]] | transpose | all(.[0] > 0.75 * .[1] and .[0] < 1.5 * .[1])'
        # Only a stop can tell the frame pointer, on which unoptimized code depends.
        ((output <= 5)) || fail "the reader was woken $output times"
        grep -E "clock_nanosleep +sleeper" <<<"$stderr"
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
