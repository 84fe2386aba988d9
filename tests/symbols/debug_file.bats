#!/usr/bin/env bats
# Where names and source lines come from.
# Runs alone: it needs samples from short runs, which a busy machine does not give.
# shellcheck disable=SC2016 # jq has its own $.

load ../helpers

hottest() {
    profile -S "$@" plain 60
    json '.functions | max_by(.self_ns).name'
}

# Moves the names and DWARF of PROGRAM to PROGRAM.debug.
separate() {
    objcopy --only-keep-debug "$1" "$1.debug"
    objcopy --strip-all --add-gnu-debuglink="$1.debug" "$1"
}

assert_lines() {
    run bounded cygreport --annotate compute out/cygdata.*
    assert_contains "$output" burn.h
    assert_contains "$output" spin
}

@test "a stripped function is its module and address, not an exported neighbour" {
    compile app sampling/split.c -rdynamic
    address=$(nm app | awk '$3 == "compute" { sub(/^0+/, "", $1); print $1 }')
    strip app
    assert_equal "$(hottest ./app)" "app+0x$address"
}

@test "lines and inlined functions come from gcc's and clang's DWARF, and outlive the program" {
    for compiler in gcc clang; do
        COMPILER=$compiler compile app sampling/split.c
        assert_equal "$(hottest ./app)" compute
        rm app
        assert_lines
    done
}

@test "a debuglink is followed, and checked by build id or else by checksum" {
    for id in sha1 none; do
        compile app sampling/split.c -Wl,--build-id=$id
        separate app
        assert_equal "$(hottest ./app)" compute
        assert_lines
        compile other sampling/split.c -Wl,--build-id=$id -Dcompute=impostor
        objcopy --only-keep-debug other app.debug
        assert_contains "$(hottest ./app)" app+0x
    done
}

@test "names come from .gnu_debugdata" {
    compile app sampling/split.c
    objcopy --only-keep-debug app mini
    objcopy --strip-debug mini
    xz mini
    objcopy --strip-all --add-section .gnu_debugdata=mini.xz app
    assert_equal "$(hottest ./app)" compute
}

@test "debuginfod is asked when it is set up, and a wrong build id is refused" {
    compile app sampling/split.c
    folder=server/buildid/$(readelf -n app | awk '/Build ID/ { print $3 }')
    mkdir -p "$folder"
    objcopy --only-keep-debug app "$folder/debuginfo"
    strip app
    export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache
    assert_equal "$(hottest ./app)" compute
    assert_lines
    profile ./app plain 1
    assert_calls compute 3

    rm -r cache
    compile other sampling/split.c -Dcompute=impostor
    objcopy --only-keep-debug other "$folder/debuginfo"
    assert_contains "$(hottest ./app)" app+0x
}

@test "a program that is overwritten in place keeps its names, and a huge one does no harm" {
    compile app sampling/split.c
    profile -S sh -c './app plain 60 && : >app'
    assert_equal "$(json '.functions | max_by(.self_ns).name')" compute
    assert_lines
    compile app sampling/split.c
    truncate -s 100M app
    profile -S sh -c './app plain 60 && : >app'
    assert_status 0
}

@test "a cold part belongs to the static function of its own file" {
    compile first.o sampling/twins.S -c -DFIRST
    compile app sampling/twins.S first.o
    profile -S ./app
    assert_json '[named("twin") | select(.self_samples > 0).name] == ["twin", "twin"]'
}
