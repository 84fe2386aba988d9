# How much of a module is planned, and which modules are.
load ../../helpers

# build_catcher [FLAG]...: the flags are for the library.
build_catcher() {
    compile libcatcher.so startup/catcher.cc -shared -fPIC "$@"
    [[ -e thrower ]] || compile thrower startup/thrower.cc -L. -lcatcher -Wl,-rpath,"$PWD"
}

assert_callers() {
    local callback
    for callback in throws cleans after_catch jumps after_jump after_fiber; do
        assert_arc main host_$callback 10
    done
    assert_arc host_fiber host_in_fiber 10
}

@test "a large library has the calls of a small one, also where -f names nothing in it" {
    local small
    build_catcher
    profile_unchanged -- ./thrower
    small=$(counts_and_arcs)
    build_catcher -DFILLER_KB=4200
    profile_unchanged -- ./thrower
    assert_equal "$(counts_and_arcs)" "$small"
    profile_unchanged -f main -f 'host_*' -- ./thrower
    assert_callers
    strip libcatcher.so
    profile_unchanged -f main -f 'host_*' -- ./thrower
    assert_callers
}

@test "a large library keeps the probes on its landing pads where the unwinder has none" {
    build_catcher -DFILLER_KB=4200
    cp "$(g++ -print-file-name=libgcc_s.so.1)" .
    LD_LIBRARY_PATH=$PWD profile_unchanged -f main -f 'host_*' -- ./thrower
    assert_callers
    build_catcher -DFILLER_KB=4200 -static-libgcc -static-libstdc++
    profile_unchanged -f main -f 'host_*' -- ./thrower
    assert_callers
}

@test "--program probes the processes that match, by file or by link, and samples the others" {
    compile adder startup/adder.c
    compile other startup/adder.c -DSTEP=2000 -Dadd=other_add -DFILLER_KB=300
    ln -s adder link
    local glob
    for glob in adder "$PWD/a*" link; do
        profile_unchanged --program "$glob" -- sh -c './other; ./link; ./other'
        assert_arc main add 100
        assert_json '[.functions[] | select(.calls > 0) | .module] | unique | length == 1'
        assert_json '.counts_complete'
    done
    [[ ! -e $XDG_CACHE_HOME/cyglaunch ]] || fail 'a program that does not match was planned'
    # shellcheck disable=SC2016
    profile --program adder --program nothing sh -c 'while [ $((i += 1)) -lt 99999 ]; do :; done'
    assert_json '.samples > 0'
    assert_contains "$stderr" "--program 'nothing' matched nothing"
    assert_refused 125 --sample-only cyglaunch -S --program adder true
}

@test "every one of many libraries is probed, also in the place of one that was unloaded" {
    compile loading startup/loading.c
    compile lib0.so startup/loading.c -DLIBRARY -shared -fPIC
    local i
    for ((i = 1; i < 150; i++)); do cp lib0.so lib$i.so; done
    profile_unchanged -- ./loading 150
    assert_arc main in_library 150
    profile_unchanged -- ./loading 150 reuse
    assert_arc main in_library 150
}

@test "without capstone, a run with probes is refused before the program starts, and -S works" {
    local library
    library=$(grep -aom1 'libcapstone\.so\.[0-9]*' "$BUILD/cyglaunch" | head -1)
    echo 'not a library, but as long as the header of one would have to be' >"$library"
    if readelf -d "$BUILD/cyglaunch" | grep -q '(RPATH)'; then skip 'its folder of libraries comes first'; fi
    LD_LIBRARY_PATH=$PWD assert_refused 125 'cannot load capstone' cyglaunch -o out touch ran
    [[ ! -e ran ]]
    LD_LIBRARY_PATH=$PWD profile -S touch ran
    [[ -e ran ]]
}
