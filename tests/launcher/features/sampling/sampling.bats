#!/usr/bin/env bats
# Samples: their stacks, their names, and the shares of plain work.
# Runs alone: on a busy machine, it has to record for several times as long.
# shellcheck disable=SC2016,SC2154 # jq has its own $, and bats sets stderr.

load ../../../helpers
load split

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
    split ./musl libc -S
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

@test "a thousand idle threads hide nothing, within a low limit on descriptors" {
    ulimit -n 1024
    split "$SPLIT" idle -S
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
