# shellcheck shell=bash
# What every command test shares. Each test runs in an empty folder, with the build first on PATH.

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=${BUILD:-$ROOT/build}
PROGRAMS=$ROOT/tests/programs
MACHINE=$(uname -m)
PATH=$BUILD:$PATH
unset DEBUGINFOD_URLS
# PATIENCE=N makes every limit on time N times as long, as an emulator needs.
export XDG_CACHE_HOME=${BATS_TEST_TMPDIR:-${BATS_FILE_TMPDIR:-$BATS_RUN_TMPDIR}}/cache

# A file that defines its own setup calls this.
enter_scratch() {
    mkdir -p "$BATS_TEST_TMPDIR/scratch" && cd "$BATS_TEST_TMPDIR/scratch" || return
}

setup() {
    enter_scratch
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# only_on MACHINE WHY: skips the test on any other.
only_on() {
    [[ $MACHINE == "$1" ]] || skip "only on $1: $2"
}

# by_machine FOR_X86_64 FOR_AARCH64
by_machine() {
    [[ $MACHINE == x86_64 ]] || shift
    printf '%s\n' "$1"
}

# The flag that has indirect branches and returns checked.
PROTECT_BRANCHES=$(by_machine -fcf-protection -mbranch-protection=standard)

# assembly FOLDER/NAME.S: the path of this machine's version of a file in tests/programs.
assembly() {
    echo "$PROGRAMS/${1%/*}/$MACHINE/${1##*/}"
}

# compile_narrow OUTPUT: a 32-bit program that ends with status 32.
compile_narrow() {
    clang --target="$(by_machine i386-linux-gnu arm-linux-gnueabi)" -fuse-ld=lld -nostdlib -static \
        -o "$1" "$(assembly hazards/narrow.S)"
}

# [COMPILER=NAME] compile OUTPUT SOURCE [FLAG]...
# SOURCE is relative to tests/programs, or else to here. Flags come last, so they override -O2 -g.
compile() {
    local out=$1 source=$2
    shift 2
    [[ $source != */*.S || $source == /* ]] || source=$(assembly "$source")
    [[ ! -e $PROGRAMS/$source ]] || source=$PROGRAMS/$source
    local common=(-O2 -g -pthread -D_GNU_SOURCE -I"$ROOT/include" -I"$PROGRAMS" -o "$out" "$source")
    case $source in
    *.cc | *.cpp) "${COMPILER:-g++}" "${common[@]}" "$@" ;;
    *.rs) rustc --edition 2021 -C opt-level=2 -g -o "$out" "$source" "$@" ;;
    *.go) GOCACHE=$BUILD/go-cache go build -o "$out" "$@" "$source" ;;
    *) "${COMPILER:-gcc}" "${common[@]}" "$@" ;;
    esac
}

# Replaces this shell, so that after `exec_bounded COMMAND &`, $! is the timeout that runs COMMAND.
exec_bounded() {
    ulimit -c 0 -f $((${LIMIT_MB:-2048} * 1024))
    exec timeout -k 5 "$((${LIMIT_SECONDS:-60} * ${PATIENCE:-1}))" "$@" 3>&-
}

# [LIMIT_SECONDS=60] [LIMIT_MB=2048] bounded COMMAND...: under a limit on time and on file size.
bounded() {
    (exec_bounded "$@")
}

# wait_until COMMAND...: tries for ten seconds.
wait_until() {
    local deadline=$((SECONDS + 10 * ${PATIENCE:-1}))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
        sleep 0.02
    done
}

# Writes the JSON report of RECORDING (default: the one in out/) to profile.json.
load_profile() {
    (($#)) || set -- out/cygdata.*
    bounded cygreport --format json "$@" >profile.json
}

# profile [OPTION]... PROGRAM [ARG]...
# Runs cyglaunch into a fresh out/. Sets $status, $output and $stderr, and writes profile.json.
profile() {
    rm -rf out profile.json
    run --separate-stderr bounded cyglaunch -o out "$@"
    load_profile || fail "cyglaunch ended with status $status:" "$stderr"
}

# profile_unchanged [OPTION]... -- PROGRAM [ARG]...
# As profile, and asserts the stdout and status of an untraced run.
profile_unchanged() {
    local command=("$@")
    while [[ ${command[0]:?needs --} != -- ]]; do command=("${command[@]:1}"); done
    run --separate-stderr bounded "${command[@]:1}"
    local native_status=$status native_output=$output
    profile "$@"
    assert_status "$native_status"
    assert_equal "$output" "$native_output"
}

# assert_equal ACTUAL EXPECTED [WHAT]
assert_equal() {
    [[ $1 == "$2" ]] || fail "${3:-value}" "expected: $2" "  actual: $1"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

# assert_lacks PART COMMAND...: the command succeeds, and prints something that does not hold PART.
assert_lacks() {
    local text
    text=$("${@:2}") || fail "status $? from: ${*:2}" || return
    [[ $text && $text != *"$1"* ]] || fail "expected output without: $1" "got: $text"
}

# assert_job_status JOB STATUS: waits for a background job.
assert_job_status() {
    local status=0
    wait "$1" || status=$?
    assert_equal "$status" "$2" 'the status of the job'
}

assert_status() {
    [[ $status == "$1" ]] || fail "expected status $1, got $status" "${stderr:-}"
}

# assert_refused STATUS PART COMMAND...: one line on stderr that holds PART, and nothing on stdout.
assert_refused() {
    local expected=$1 part=$2
    shift 2
    run --separate-stderr "-$expected" bounded "$@"
    assert_equal "$output" '' stdout
    assert_equal "${#stderr_lines[@]}" 1 "lines in: $stderr"
    assert_contains "$stderr" "$part"
}

# json FILTER [JQ_OPTION]...: queries profile.json. The filter may use named(NAME), which gives the
# functions with that name or symbol, and their clones (NAME.isra.0).
json() {
    local filter=$1
    shift
    jq -r "$@" '
        def is($name): any(.name, .symbol; . == $name or (. // "" | startswith($name + ".")));
        def named($name): .functions[] | select(is($name));
        '"$filter" profile.json
}

# assert_json FILTER: the filter gives true.
assert_json() {
    assert_equal "$(json "$@")" true "$1"
}

# calls_of NAME: 0 if it is not in the profile, null if it had no probe.
calls_of() {
    json '[named($name) | .calls] | if length == 0 then 0 else add end' --arg name "$1"
}

# arc_calls CALLER CALLEE: the caller - stands for none.
arc_calls() {
    json '.functions as $all
        | [.arcs[] | select($all[.callee] | is($callee))
           | select(if .caller == null then $caller == "-" else $all[.caller] | is($caller) end)
           | .calls] | add // 0' --arg caller "$1" --arg callee "$2"
}

# assert_calls NAME COUNT
assert_calls() {
    assert_equal "$(calls_of "$1")" "$2" "calls of $1"
}

# assert_arc CALLER CALLEE COUNT
assert_arc() {
    assert_equal "$(arc_calls "$1" "$2")" "$3" "calls from $1 to $2"
}

# Every count and arc by name, sorted, to compare two runs.
counts_and_arcs() {
    json '.functions as $all
        | (.functions[] | select(.calls > 0) | "\(.symbol) \(.calls)"),
          (.arcs[] | "\(if .caller then $all[.caller].symbol else "-" end) -> \($all[.callee].symbol) \(.calls)")' |
        LC_ALL=C sort
}
