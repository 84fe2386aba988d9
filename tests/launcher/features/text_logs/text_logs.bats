#!/usr/bin/env bats
# The calls of cyg-profile.h, and the logs that they govern.
# shellcheck disable=SC2154,SC2086 # bats sets stderr; flags are split on purpose.

load ../../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile api instrumented/api.c -ldl
}

setup() {
    enter_scratch
    cp "$BATS_FILE_TMPDIR/api" .
}

# events LOG [PROGRAM]: as "+0first -1first".
events() {
    nm "${2:-api}" | awk 'NR == FNR {sub(/^0+/, "0x", $1); name[$1] = $3; next}
        {printf "%s%s%s%s", gap, $1, $2, name[$3]; gap = " "}' - "$1"
}

resolved() {
    cyg-resolve -C "$1" out/cyglog.* | sed -E 's/0x[0-9a-f]+/ADDRESS/g; s/^Seen [0-9]+ (.*) [0-9]+/Seen N \1 N/'
}

has_calls() {
    load_profile "$1" 2>/dev/null && [[ $(json .calls) != 0 ]]
}

@test "a C program that switches logging on in main resolves with correction 0" {
    for flags in '' -finstrument-functions '-finstrument-functions -O0' -flto; do
        compile program instrumented/switch_on.c $flags
        profile ./program
        assert_equal "$(resolved program)" "Loading symbols from program ... OK
Seen N symbols, stored N function offsets
Level correction set to 0
        +  0 ADDRESS (from ADDRESS)  outer()
        +  1 ADDRESS (from ADDRESS)   inner()
done"
        assert_calls unlogged 1
    done
}

@test "a C++ program with a static destructor resolves with correction 1" {
    cp "$PROGRAMS/instrumented/switch_on.c" switch_on.cc
    for flags in '' -finstrument-functions; do
        compile program switch_on.cc $flags
        profile ./program
        assert_equal "$(resolved program | tail -n +3)" "Level correction set to 1
        +  1 ADDRESS (from ADDRESS)   outer()
        +  2 ADDRESS (from ADDRESS)    inner()
        +  0 ADDRESS (from ADDRESS)  Last::~Last()
        +  1 ADDRESS (from ADDRESS)   inner()
done"
    done
}

@test "the header is clean in every dialect, and leaves no note unless it is used" {
    echo '#include <cyg-profile.h>' >unused.c
    for compiler in gcc clang; do
        for dialect in '-std=c89' '-std=c17 -Wmissing-prototypes' '-x c++ -std=c++98' '-x c++ -std=c++20'; do
            $compiler $dialect -O2 -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror \
                -I"$ROOT/include" -c "$PROGRAMS/instrumented/api_plugin.c" unused.c
        done
    done
    compile whole instrumented/whole.c "$PROGRAMS/instrumented/part.c" unused.c
    profile ./whole
    assert_contains "$(events out/cyglog.* whole)" main
}

@test "the calls return the same alone and under cyglaunch, and alone nothing is logged" {
    local longest
    longest=$(printf 'x%.0s' {1..100})
    local script=(name "x$longest" name "$longest" name log show on show name other off show)
    profile_unchanged -- ./api "${script[@]}"
    assert_equal "$(xargs <<<"$output")" '-2 0 0 0 log 1 log -1 0 log'
    assert_equal "$(echo *)" 'api out profile.json'
}

@test "the name has the pid in it, and replaces the automatic log" {
    profile ./api pid show name 'a%d-%d%s' show first on second off first
    local pid=${lines[0]}
    assert_equal "${lines[1]} ${lines[3]}" "0 cyglog.$pid 0 a$pid-$pid%s"
    assert_equal "$(cd out && echo *)" "a$pid-$pid%s cygdata.$pid cygreport.$pid.txt"
    assert_equal "$(events out/a*)" '+0second -1second'
    assert_contains "$stderr" "out/a$pid-$pid%s"
    assert_calls first 2
}

@test "logging starts off" {
    profile ./api first
    assert_equal "$(echo out/cyglog*)" 'out/cyglog*'
    assert_contains "$stderr" 'no cyglog'
}

@test "enabling again overwrites a log of the same name only" {
    profile --times ./api name one on first off name "$PWD/two" on first first off on second off-inside first
    assert_equal "$(events out/one)" '+0first -1first'
    assert_equal "$(events two)" '+0second -1second +0disable_inside -1disable_inside'
    profile ./api name "$PWD/two" on first die
    assert_equal "$(events two)" '+0first -1first -0main'
}

@test "an earlier log is kept if the new one does not fit on the disk" {
    mkdir disk
    unshare -rm mount -t tmpfs none disk 2>/dev/null || skip 'cannot mount in a user namespace'
    # shellcheck disable=SC2016 # The inner shell expands it.
    run -0 bounded unshare -rm bash -c 'mount -t tmpfs -o size=4k none disk && echo "+ 0 0x1 0x2" >disk/log &&
        cyglaunch -q -o out ./api name "$PWD/disk/log" on first off; cat disk/log'
    assert_contains "$output" $'No space left on device\n+ 0 0x1 0x2'
}

@test "nothing but a cyglog is overwritten" {
    echo 'my notes' >notes
    echo '+ 0 0x1 0x2' >log
    ln -s log link
    mkfifo pipe
    for name in notes link pipe; do
        profile ./api name "$PWD/$name" on first off name good on second off
        assert_status 125
        assert_contains "$stderr" "$name exists and is not a cyglog"
        assert_equal "$(events out/good)" '+0second -1second'
    done
    assert_equal "$(cat notes log)" $'my notes\n+ 0 0x1 0x2'
}

@test "every thread is switched, and has its own section" {
    profile ./api thread hold-thread on first free-thread thread off thread
    assert_equal "$(events out/cyglog.*)" \
        '+0first -1first +0second -1second -0in_thread +0in_thread +1second -2second -1in_thread'
}

@test "a fork child goes on logging, to its own log if the name has the pid" {
    profile ./api pid on first fork system off
    local logs=(out/cyglog.*)
    assert_equal "${#logs[@]}" 2 logs
    assert_equal "$(events "out/cyglog.$output")" '+0first -1first'
    rm "out/cyglog.$output"
    assert_equal "$(events out/cyglog.*)" '+0second -1second -0main'
    profile ./api name both on first fork off
    assert_equal "$(events out/both)" '+0first -1first +0second -1second -0main'
}

@test "a library that is opened later shares the state, however it was linked" {
    compile plugin.so instrumented/api_plugin.c -shared -fPIC -fvisibility=hidden -Wl,-Bsymbolic
    profile_unchanged -- ./api name log on plugin show first
    assert_equal "$(xargs <<<"$output")" '0 plugin 1 log 0 log'
    assert_equal "$(grep -c '^+' out/log)" 1 'calls in the log'
}

@test "the calls work in static, stripped and garbage-collected programs" {
    for flags in -static '-ffunction-sections -Wl,--gc-sections' '-fuse-ld=lld -flto'; do
        COMPILER=clang compile named instrumented/switch_on.c $flags
        strip -o stripped named
        profile ./stripped
        assert_contains "$(events out/cyglog.* named)" '+0outer +1inner -2inner -1outer -0main'
        [[ $(events out/cyglog.* named) != *unlogged* ]]
    done
}

@test "the log has no cap" {
    profile ./api on many off
    assert_equal "$(cat out/cyglog.* | wc -l)" 3000000
}

@test "the log goes on when a paused recording is switched on" {
    exec_bounded cyglaunch -q -o out --paused ./api name log on pid until stop second off second >printed &
    local runner=$! pid
    wait_until awk 'END {exit NR < 2}' printed
    pid=$(tail -n 1 printed)
    kill -USR1 "$(pgrep -P $runner)"
    wait_until has_calls "out/cygdata.$pid"
    touch stop
    wait $runner
    assert_equal "$(events out/log | grep -o '+0first -1first +0second.*')" \
        '+0first -1first +0second -1second'
}

@test "attaching takes up the state that the program has reached" {
    exec_bounded ./api name log on pid until stop second off second >printed &
    local runner=$!
    wait_until awk 'END {exit NR < 2}' printed
    profile -p "$(tail -n 1 printed)" -d 100ms
    touch stop
    wait $runner
    assert_contains "$(events out/log)" '+0first -1first'
}
