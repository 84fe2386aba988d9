# Names and lines for a recording of stripped code, given afterwards.
load ../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mkdir -p symbols/deep
    compile whole regressed.c -Wl,--build-id
    compile other partly_run.c -Wl,--build-id
    objcopy --only-keep-debug whole symbols/deep/any.debug
    strip -o stripped whole
    cp stripped other symbols/
    bounded cyglaunch -o out ./stripped 100 0 2>summary
}

setup() {
    enter_scratch
    FILES=$BATS_FILE_TMPDIR
}

@test "the summary of a stripped program says how to get names" {
    assert_contains "$(<"$FILES/summary")" 'stripped is stripped. For names, run cygreport --symbols'
}

@test "so does the summary of one that only waits" {
    compile naps report/naps.c -s
    profile -S --wall ./naps
    assert_contains "$stderr" 'naps is stripped. For names'
}

@test "--symbols takes a binary, a debug file or a folder, and gives names and lines" {
    load_profile "$FILES/out"
    assert_calls compute 0
    local path
    for path in whole symbols/deep/any.debug symbols; do
        load_profile --symbols "$FILES/$path" "$FILES/out"
        assert_arc main compute 1
        assert_contains "$(bounded cygreport --symbols "$FILES/$path" --format callgrind "$FILES/out")" \
            regressed.c
    done
}

@test "names come from a debuginfod server when reporting" {
    local id
    id=$(readelf -n "$FILES/whole" | sed -n 's/.*Build ID: //p')
    mkdir -p "server/buildid/$id"
    cp "$FILES/symbols/deep/any.debug" "server/buildid/$id/debuginfo"
    DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache load_profile "$FILES/out"
    assert_arc main compute 1
}

@test "--symbols that cannot help is refused with the cause" {
    assert_refused 2 'has the build id of a recorded module' \
        cygreport --symbols "$FILES/other" "$FILES/out"
    assert_refused 2 'is stripped too' cygreport --symbols "$FILES/stripped" "$FILES/out"
    assert_refused 2 'no ELF file with a build id' cygreport --symbols "$FILES/summary" "$FILES/out"
    assert_refused 2 'No such file' cygreport --symbols missing "$FILES/out"
}
