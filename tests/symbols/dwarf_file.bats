#!/usr/bin/env bats
# Source lines and inlined functions, however the debug information is stored.

load ../helpers

SOURCE=names/inlined.c

line_of() {
    grep -n "/\* In $1 " "$PROGRAMS/$SOURCE" | cut -d: -f1
}

heap_report() {
    profile --heap "$@"
    bounded cygreport --format heap out/cygdata.* | tr -s ' '
}

assert_inlined() {
    local report
    report=$(heap_report "$@")
    assert_contains "$report" "reserve inlined.c:$(line_of reserve) (inlined)"
    assert_contains "$report" "fill inlined.c:$(line_of fill)"
    assert_json 'all(.notes[]; test("lacks") | not)'
}

# assert_problem PART PROGRAM...: a note gives the true cause, and nothing advises -g.
assert_problem() {
    local part=$1
    shift
    profile "$@" long
    assert_contains "$(json '.notes[]')" "$part"
    run -0 bounded cygreport --annotate fill out/cygdata.*
    [[ $output != *' -g'* ]] || fail "it advises -g:" "$output"
}

@test "split DWARF, from gcc and clang, in both versions" {
    for compiler in gcc clang; do
        for version in 4 5; do
            COMPILER=$compiler compile app.o $SOURCE -c -gdwarf-$version -gsplit-dwarf
            $compiler app.o -o app
            assert_inlined ./app
        done
    done
}

@test "a .dwo file is found beside a program that was moved, and is missed aloud" {
    mkdir built
    (cd built && compile app $SOURCE -gsplit-dwarf)
    mv built moved
    assert_inlined moved/app
    rm moved/*.dwo
    assert_problem 'inlined.dwo, which is missing' moved/app
}

# share_by_dwz [OPTION]...: bin/app and a twin keep their common part in common.debug.
share_by_dwz() {
    mkdir -p bin
    compile bin/app $SOURCE
    compile bin/twin $SOURCE -O1
    dwz "$@" -m common.debug -M ../common.debug bin/app bin/twin
}

@test "debug information that dwz has shared, in both forms" {
    share_by_dwz
    assert_inlined bin/app
    share_by_dwz --dwarf-5
    assert_inlined bin/app
    share_by_dwz
    objcopy --only-keep-debug bin/app bin/app.debug
    objcopy --strip-all --add-gnu-debuglink=bin/app.debug bin/app
    assert_inlined bin/app
}

@test "a shared file of another build gives no names" {
    share_by_dwz
    compile other $SOURCE -Dreserve=impostor
    cp other other2
    dwz -m common.debug other other2
    assert_lacks impostor heap_report bin/app
    assert_problem 'belongs to another build' bin/app
    rm common.debug
    assert_contains "$(heap_report bin/app)" "inlined.c:$(line_of reserve)"
}

@test "each compression is read, and an unknown one is named" {
    for kind in zlib-gnu zlib zstd; do
        compile app $SOURCE -Wl,--compress-debug-sections=$kind
        assert_inlined ./app
    done
    offset=$(objdump -h app | awk '$2 == ".debug_info" { print $6 }')
    printf '\x63' | dd of=app bs=1 seek=$((16#$offset)) conv=notrunc status=none
    assert_problem 'cannot read the compression (type 99)' ./app
}

@test "a large program that is overwritten in place keeps its names, and gets no other's lines" {
    compile impostor $SOURCE -Dfill=fall -Dreserve=reverse
    for option in -S --heap; do
        compile app $SOURCE
        truncate -s 20M app impostor
        # The status keeps the shell from replacing itself with cp.
        profile $option sh -c './app long && cp impostor app; exit $?'
        assert_json 'named("fill").self_samples > 0 and ([named("fall")] == [])'
        assert_contains "$(json '.notes[]')" 'overwritten during the run'
        assert_lacks reverse bounded cygreport --annotate fill out/cygdata.*
    done
}

@test "a large library is probed as a small one is" {
    compile libserve.so names/host.c -DLIBRARY -shared -fPIC
    expected=$(bounded cyglaunch --list ./libserve.so)
    assert_contains "$expected" unexported
    truncate -s 20M libserve.so
    assert_equal "$(bounded cyglaunch --list ./libserve.so)" "$expected"
}

@test "a library that is overwritten and loaded again has the names of each build" {
    compile host names/reloader.c
    for name in first second; do
        compile $name.so $SOURCE -shared -fPIC -Dfill=$name
    done
    for option in -S --heap; do
        profile $option ./host first.so second.so
        assert_json 'named("first").self_samples > 0 and named("second").self_samples > 0'
    done
}
