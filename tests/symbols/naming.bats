#!/usr/bin/env bats
# Functions with several names, the symbols of other languages, and new instructions.

load ../helpers

compile_folded() {
    COMPILER=clang compile "$1" names/folded.c -ffunction-sections -fuse-ld=lld "-Wl,--icf=$2"
}

@test "a folded function has all its names, in every report" {
    compile_folded app all
    profile --times ./app
    assert_calls left 1000
    assert_json 'named("left").aliases == ["__lib_left", "other"]'
    assert_json 'named("main").aliases == []'
    assert_contains "$stderr" 'left or other'
    for format in text graph tree callgrind chrome html; do
        bounded cygreport --format $format -o report out/cygdata.*
        grep -q 'left or other' report || fail "$format has only one name"
    done
    run bounded cyglaunch --list ./app
    assert_contains "$output" 'left or other'
}

@test "-f, -x and --focus match an alias" {
    compile_folded app all
    profile -F 0 -f other ./app
    assert_json '[.functions[] | [.name, .calls]] == [["left", 1000]]'
    profile -F 0 -x other ./app
    assert_calls left 0
    assert_calls main 1
    profile ./app
    load_profile --focus other out/cygdata.*
    assert_json '[.functions[].name] == ["left"]'
}

@test "folding alone is no change in a diff" {
    compile_folded apart none
    compile_folded folded all
    bounded cyglaunch -q -F 0 -o base ./apart other
    bounded cyglaunch -q -F 0 -o now ./folded other
    run -0 bounded cygreport --diff base/cygdata.* now/cygdata.* --fail-above 0
    assert_equal "$(grep -c -E 'left|other' <<<"${output#*function}")" "$(grep -c 'left or other' <<<"$output")"
    # Only `other` is called, but the folded build cannot tell it from `left`.
    run -0 bounded cygreport --diff base/cygdata.* now/cygdata.* --fail-above 0 --focus left
    assert_contains "$output" 'No function changed.'
}

@test "D symbols are demangled, within a limit" {
    compile app names/d_symbols.c
    profile ./app
    assert_calls 'D main' 1
    assert_calls 'shop.total!(int).total(int)' 1
    assert_calls 'shop.Cart.add(immutable(char)[]) [clone .part.0]' 1
    assert_json 'any(.functions[].name; startswith("_D4shop3big"))'
    profile -F 0 -f shop.Cart.add ./app
    assert_json '.calls == 1'
}

# Go 1.26 leaves this field of the table's header zero. The runtime before it checks the field, so
# the program cannot run after this.
clear_text_address() {
    local offset
    offset=$(LC_ALL=C grep -obUaP '[\xf0\xf1]\xff\xff\xff\x00\x00\x01\x08' "$1" | cut -d: -f1 | tail -1)
    dd if=/dev/zero of="$1" bs=1 seek=$((offset + 24)) count=8 conv=notrunc status=none
}

# As in a module that is read from memory. These are e_shoff, and e_shnum with e_shstrndx.
remove_section_headers() {
    dd if=/dev/zero of="$1" bs=1 seek=40 count=8 conv=notrunc status=none
    dd if=/dev/zero of="$1" bs=1 seek=60 count=4 conv=notrunc status=none
}

@test "a stripped Go program has its names, also if its table lacks the address of its code" {
    for mode in exe pie; do
        compile app names/counted.go -buildmode=$mode -ldflags='-s -w'
        profile -f main.step ./app
        assert_calls main.step 1000
        expected=$(bounded cyglaunch --list -f main.step ./app)
        clear_text_address app
        assert_equal "$(bounded cyglaunch --list -f main.step ./app)" "$expected"
        remove_section_headers app
        assert_equal "$(bounded cyglaunch --list -f main.step ./app)" "$expected"
    done
}

@test "functions with APX instructions are probed in full, and annotated" {
    only_on x86_64 'APX'
    compile app names/apx.S
    profile ./app
    assert_arc main mixed 1000
    assert_arc main through_new_register 1000
    assert_json '.probes.skipped == 0 and .probes.entry_only == 0'
    run -0 bounded cygreport --annotate mixed out/cygdata.*
    assert_contains "$output" 'push2   %r16, %rbp'
    assert_contains "$output" '%r17, %r18, %r31'
    assert_contains "$output" '*%r20'
}
