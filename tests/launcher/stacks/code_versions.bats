#!/usr/bin/env bats
# Names from a jitdump, where a JIT reuses an address.
# shellcheck disable=SC2016,SC2154 # jq has its own $, and bats sets stderr.

load ../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" && compile reused_address sampling/reused_address.c
}

setup() {
    enter_scratch
    REUSED=$BATS_FILE_TMPDIR/reused_address
}

# `first` runs for 200 ms, and `second` for 200 ms at each of its two addresses.
assert_both_named() {
    assert_status 0
    assert_json '[named("first").self_ns] | add | . > 100e6 and . < 300e6'
    assert_json '[named("second").self_ns] | add | . > 300e6 and . < 500e6'
    [[ $stderr != *--perf-basic-prof* ]] || fail "it asks for names that it has:" "$stderr"
}

@test "a reused address has the name that it had then, though the bytes are the same" {
    profile -S "$REUSED" alike
    assert_both_named
}

@test "a jitdump that is written at the exit names a reused address, with probes too" {
    profile "$REUSED" buffered
    assert_both_named
}

@test "a jitdump may have the times of the tick counter" {
    profile -S "$REUSED" ticks
    assert_both_named
}

@test "samples that two functions could own get the name of neither" {
    profile -S "$REUSED" buffered alike
    assert_json '[named("first").self_ns] | add // 0 | . < 300e6'
    assert_json '[named("second").self_ns] | add | . > 100e6 and . < 300e6'
}
