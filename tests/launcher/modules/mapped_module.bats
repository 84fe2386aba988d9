#!/usr/bin/env bats
# A program is the same program whatever its path holds, and however it was started.
# shellcheck disable=SC2016 # The loader and jq have their own $.

load ../../helpers
load ../../attach

LOADER=$(by_machine /lib64/ld-linux-x86-64.so.2 /lib/ld-linux-aarch64.so.1)
ODD_NAMES=($'new\nline' 'escape\012d' $'both\n\\012' 'kept (deleted)' $'latin\xe9\xff' ' ) R 1')

# build [FLAG]...: ./host, and its library beside it, which gets the flags.
build() {
    compile libserve.so names/host.c -DLIBRARY -shared -fPIC "$@"
    compile host names/host.c -L. -lserve -Wl,-rpath,'$ORIGIN'
}

# record COMMAND...: as an ordinary user, who cannot fall back on /proc/PID/map_files.
record() {
    rm -rf out
    bounded "${USER_PREFIX[@]}" ./cyglaunch -q -o out "$@" >/dev/null
    load_profile
}

# Attaches for one batch of calls.
record_step() {
    STEPS=$(grep -c '^done' target.out || true)
    attach_in_background "$@"
    wait_until has_probes
    step
    kill -INT "$LAUNCHER"
    wait "$LAUNCHER_JOB"
    load_profile
}

library_sum() {
    local range
    range=$(LC_ALL=C awk '$2 == "r-xp" && /libserve/ { print $1; exit }' "/proc/$TARGET/maps")
    dd if="/proc/$TARGET/mem" bs=4096 skip=$((16#${range%-*} / 4096)) count=1 status=none | cksum
}

has_probes() {
    [[ $(library_sum) != "$PLAIN_SUM" ]]
}

start_host() {
    rm -f input target.out
    start "$@" wait
    PLAIN_SUM=$(library_sum)
}

assert_batch() {
    assert_arc batch serve 100
    assert_json .counts_complete
}

@test "any bytes in the path of a program and its library" {
    build -Wl,--build-id=none
    for name in "${ODD_NAMES[@]}"; do
        mkdir "$name"
        cp host "$name/$name"
        cp libserve.so "$name"
        record "$name/$name"
        assert_batch
        assert_calls unexported 100
        [[ $name == latin* ]] ||
            assert_json '[named("batch", "serve").module] | sort == ([$d + $n, $d + "libserve.so"] | sort)' \
                --arg d "$PWD/$name/" --arg n "$name"
        run -0 bounded cyglaunch --list "$name/$name"
        assert_contains "$output" unexported
    done
}

@test "attaching, with any bytes in the path" {
    build
    name=$(printf %s "${ODD_NAMES[@]}")' (deleted)'
    mkdir "$name"
    cp host "$name/$name"
    cp libserve.so "$name"
    start_host "./$name/$name"
    record_step
    assert_arc batch serve 100
    assert_calls unexported 100
}

@test "every way to start a program gives the same counts, log and diff" {
    build
    compile from_memory names/from_memory.c
    ln -s host link
    record ./host
    expected=$(counts_and_arcs)
    mv out direct
    for way in "$LOADER ./host" "$LOADER --library-path . --argv0 other ./host" ./link; do
        # shellcheck disable=SC2086 # It holds several words.
        record $way
        assert_batch
        assert_equal "$(counts_and_arcs)" "$expected" "$way"
        assert_equal "$(bounded cyg-resolve host out/cyglog.* | grep -c batch)" \
            "$(bounded cyg-resolve host direct/cyglog.* | grep -c batch)"
        bounded cygreport --diff direct/cygdata.* out/cygdata.* --fail-above 0 >/dev/null
        assert_lacks '[host]' bounded cygreport out/cygdata.* || fail "$way: host is not the program"
    done
    LD_LIBRARY_PATH=$PWD record ./from_memory host
    assert_batch
    load_profile direct/cygdata.* out/cygdata.*
    assert_json '[named("batch").calls] == [2]'
}

@test "a stripped program under another name is no change in a diff" {
    build
    strip host -o before
    cp before after
    bounded ./cyglaunch -q -F 0 -o base ./before
    bounded ./cyglaunch -q -F 0 -o now ./after
    run -0 bounded cygreport --diff base/cygdata.* now/cygdata.*
    [[ $output != *+0x* ]] || fail "$output"
}

@test "a program is the interpreter of a script" {
    build
    printf '#!%s\n' "$PWD/host" >script
    chmod +x script
    record ./script </dev/null
    assert_batch
}

@test "a system program that the loader starts is probed, and the loader is not" {
    record /usr/bin/true
    assert_json '.calls > 0'
    expected=$(json .calls)
    record "$LOADER" /usr/bin/true
    assert_equal "$(json .calls)" "$expected"
}

@test "musl's loader as the command" {
    COMPILER=musl-gcc compile libserve.so names/host.c -DLIBRARY -shared -fPIC
    COMPILER=musl-gcc compile host names/host.c -L. -lserve -Wl,-rpath,'$ORIGIN'
    record ./host
    expected=$(counts_and_arcs)
    record "/lib/ld-musl-$MACHINE.so.1" ./host
    assert_equal "$(counts_and_arcs)" "$expected"
}

@test "attaching to a program that the loader started" {
    build
    start_host "$LOADER" ./host
    record_step
    assert_arc batch serve 100
    assert_json 'all(.functions[] | select(.calls > 0).module; test("ld-linux") | not)'
}

@test "a deleted program and library keep their paths, counts, exported names and stacks" {
    build
    start_host ./host
    rm host libserve.so
    record_step -F 4000
    assert_arc batch serve 100
    assert_json '[.functions[] | select(.module == $path and .calls == 100)] | length == 2' \
        --arg path "$PWD/libserve.so"
    assert_json '.truncated_samples == 0 and named("batch").module == $path' --arg path "$PWD/host"
    assert_equal "$(library_sum)" "$PLAIN_SUM"
}

@test "a replaced library gives its names only if it is the same build" {
    build
    start_host ./host
    cp libserve.so again.so
    mv again.so libserve.so
    record_step
    assert_calls unexported 100
    rm libserve.so
    compile libserve.so names/host.c -DLIBRARY -shared -fPIC -Dunexported=impostor
    record_step
    assert_arc batch serve 100
    assert_calls impostor 0
}

@test "a deleted library is probed again after a killed launcher" {
    build
    start_host ./host
    rm libserve.so
    attach_in_background
    wait_until has_probes
    STEPS=0
    step
    kill -KILL "$LAUNCHER"
    wait "$LAUNCHER_JOB" || true
    attach -d 10ms
    load_profile
    assert_json '.probes.skipped < .probes.jump and all(.notes[]; test("only samples") | not)'
    assert_equal "$(library_sum)" "$PLAIN_SUM"
    step
}
