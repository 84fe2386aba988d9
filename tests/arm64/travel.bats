# Recordings made in the arm64 guest open on this machine, and the other way round.
# shellcheck disable=SC2154 # bats sets status and output.
load ../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    cat >record <<'END'
set -e
cyglaunch -q -o "$1/calls" -a 'with_*' --heap "./$1/program"
cyglaunch -q -o "$1/times" --times "./$1/program"
cyglaunch -q -o "$1/crash" "./$1/program" crash || (($? == 139))
END
    cat >show <<'END'
set -e
for format in json values heap cyglog; do
    cygreport --format "$format" "$1"/calls/cygdata.* >"$1/$2.$format"
done
cygreport --format tree "$1"/times/cygdata.* >"$1/$2.tree"
cygreport --format crash "$1"/crash/cygdata.* >"$1/$2.crash"
cygreport --annotate spin "$1"/calls/cygdata.* >"$1/$2.annotated"
cyg-resolve "$1/program" "$1"/calls/cyglog.* >"$1/$2.resolved"
END
    mkdir host guest
    # Static programs, since each machine lacks the other's libraries.
    compile host/program traveller.c -static
    COMPILER=${ARM64_GUEST:-$BUILD/arm64-guest}/bin/gcc compile guest/program traveller.c -static
    bounded bash record host
    LIMIT_MB=8192 LIMIT_SECONDS=300 bounded "$ROOT/tests/arm64/run" \
        sh -c 'bash record guest && bash show guest in-guest && bash show host in-guest' </dev/null
    bounded bash show guest on-host
    bounded bash show host on-host
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "each machine makes the same reports of either's recordings" {
    for report in {host,guest}/on-host.*; do
        diff "$report" "${report/on-host/in-guest}"
    done
}

@test "those reports have the calls, values, blocks and crash of the program" {
    for maker in host guest; do
        cp "$maker/on-host.json" profile.json
        assert_arc main with_arguments 100
        assert_contains "$(<"$maker/on-host.values")" '"abroad"'
        assert_contains "$(<"$maker/on-host.values")" 2.5
        assert_contains "$(<"$maker/on-host.heap")" with_arguments
        assert_contains "$(<"$maker/on-host.crash")" SIGSEGV
        assert_contains "$(<"$maker/on-host.resolved")" with_arguments
    done
}

@test "--annotate shows the instructions of the machine that made the recording" {
    grep -E '\bldr +[wx][0-9]+, \[sp' guest/on-host.annotated
    grep -E '\brsp\b' host/in-guest.annotated
}
