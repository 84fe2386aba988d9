#!/usr/bin/env bats
# The page. tests/readers/page.js drives it in each browser, through the scenarios in
# tests/readers/page/, on the recordings that are made here. SCENARIOS=REGEX chooses some.

load ../../helpers
load ../../exports

# record FOLDER [OPTION]... PROGRAM [ARG]...
record() {
    bounded cyglaunch -q --no-cyglog -o "$@" >/dev/null </dev/null
}

record_lua() {
    local workload=$ROOT/tests/bench/programs/workload.lua
    compile lua-program "$ROOT/tests/bench/programs/lua.c" -I/usr/include/lua5.4 -l:liblua5.4.a -lm
    record lua -F 4000 ./lua-program "$workload" 12
    record lua-base -F 4000 ./lua-program "$workload" 3
    record lua-timed --times ./lua-program "$workload" 1
}

record_hostile() {
    local name='<img src=x onerror=alert(1)><!--<script>'
    cp "$PROGRAMS/exports/markup.c" "$name.c"
    compile "$name" "$name.c"
    give_hostile_names "$name"
    record hostile --slow handle=1ms -a handle -a quote "./$name" "${HOSTILE_NAMES[0]}"
    printf '%s\n' "${HOSTILE_LABELS[@]}" >hostile-labels
}

setup_file() {
    install_readers
    cd "$BATS_FILE_TMPDIR" || return
    mkdir programs
    local source
    for source in exports/{orders,many_paths}.c report/mutual.c slow/requests.c crash/endings.c \
        names/inlined.c heap/{growth.c,pools.cc} long_names.cc; do
        compile "programs/$(basename "${source%.*}")" "$source"
    done
    PATH=$PWD/programs:$PATH
    record_lua
    record_hostile
    record orders -F 4000 orders 20
    record orders-heap --heap orders
    record growth --heap growth
    record pools --heap --allocator Arena::take:size=2 pools
    record inlined-heap --heap inlined
    compile stripped heap/forms.c -static -s
    record unknown-heap --heap ./stripped
    record no-samples -F 0 orders
    record no-probes -S orders
    record counts --counts orders
    record only-counts --counts -F 0 orders
    record nothing -S -F 1 true
    record family sh -c 'orders 5; orders; true'
    record mutual mutual
    record inlined inlined spend
    record names -F 0 long_names
    record paths -F 0 many_paths
    record wall --wall requests
    record timed-wall --times --wall requests
    record slow --slow request=20ms -a request -a store requests
    record timed --times requests 2000
    record crash -a find endings fault || (($? == 139))
    cp "$ROOT"/tests/fixtures/version-1.cygdata format-1
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "every scenario holds in Chromium" {
    LIMIT_SECONDS=600 reader page.js chromium "${SCENARIOS:-}"
}

@test "every scenario holds in Firefox" {
    LIMIT_SECONDS=600 reader page.js firefox "${SCENARIOS:-}"
}

@test "options that the page cannot honour are refused" {
    assert_refused 2 'cannot be used with --top' cygreport --format html --top 5 orders
    assert_refused 2 'cannot be used with --depth' cygreport --format html --depth 5 orders
    assert_refused 2 "nothing to weigh by 'bytes'" cygreport --format html --weight bytes orders
    assert_refused 2 'compares time and calls' cygreport --format html --diff growth --weight live growth
    assert_refused 2 'needs --format html' cygreport --no-source orders
}

@test "a page holds source unless told not to, and no arguments unless asked" {
    assert_contains "$(bounded cygreport --format html orders)" 'while (rounds--)'
    assert_lacks 'while (rounds--)' bounded cygreport --format html --no-source orders
    assert_lacks workload.lua bounded cygreport --format html --diff lua-base lua
}
