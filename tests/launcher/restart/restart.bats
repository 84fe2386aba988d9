#!/usr/bin/env bats
# Each system call that can block ends as it does untraced.

load ../../helpers

setup_file() {
    compile "$BATS_FILE_TMPDIR/blocking" calls/blocking.c
}

setup() {
    SCRATCH=$(mktemp -d)
    chmod 777 "$SCRATCH"
    cd "$SCRATCH" || return
    cp "$BUILD/cyglaunch" "$BATS_FILE_TMPDIR/blocking" .
    PREFIX=()
    ((EUID)) || PREFIX=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
}

teardown() {
    rm -rf "$SCRATCH"
}

# [OPTIONS=...] [EXCEPT=PREFIX] compare MODE [CASE]...
compare() {
    local options
    read -ra options <<<"${OPTIONS:-}"
    bounded "${PREFIX[@]}" ./blocking "$@" >untraced
    [[ -s untraced ]] || fail 'no case ran'
    assert_equal "$(grep -v '[0-9], status 0$' untraced)" '' 'cases that fail untraced'
    (($# == 1)) || assert_equal "$(wc -l <untraced)" $(($# - 1)) 'cases'
    bounded "${PREFIX[@]}" ./cyglaunch -q -o out "${options[@]}" ./blocking "$@" >traced
    diff <(grep -v "^${EXCEPT:-none}" untraced) <(grep -v "^${EXCEPT:-none}" traced)
}

@test "under ignored signals and timer stops" {
    compare plain
}

@test "with blocked threads sampled too" {
    OPTIONS='-S --wall' compare plain
}

@test "with a stop at every system call" {
    OPTIONS='--breakpoints' compare plain
}

@test "where descriptors cannot be copied, as in most containers" {
    PREFIX+=(./blocking uncopied)
    compare plain
}

@test "in an undumpable process" {
    # Only /proc tells how many completions a ring holds.
    EXCEPT=io_uring_two compare undumpable
}

@test "under a seccomp filter that forbids the other calls that move bytes" {
    compare filtered writev pwritev2 pwritev2_refused sendmmsg_stream sendmsg_urgent past_low_water
}
