# --fail-above and --fail-on.
load ../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile regressed regressed.c
    bounded cyglaunch -q -o base --heap ./regressed 300 100
    bounded cyglaunch -q -o same --heap ./regressed 300 100
    bounded cyglaunch -q -o slower --heap ./regressed 900 100
    bounded cyglaunch -q -o greedy --heap ./regressed 300 110
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

# gate STATUS PART OPTION...
gate() {
    run --separate-stderr "-$1" bounded cygreport --diff base --fail-above 1 "${@:3}"
    assert_contains "$stderr" "$2"
}

@test "the gate always gives its verdict, and tells of a slowdown that it does not judge" {
    gate 0 'passed: the calls' same
    assert_equal "${#stderr_lines[@]}" 1
    gate 0 'not judged: the time grew' slower
}

@test "time fails only beyond its noise" {
    gate 0 'passed: the time' --fail-on time same
    gate 1 'failed: the time of all functions together grew' --fail-on calls,TIME slower
    gate 1 'failed: the time of main grew' --fail-on time --focus main slower
}

@test "allocations and bytes are judged exactly" {
    gate 0 'passed: the bytes' --fail-on allocations,bytes slower
    gate 1 'allocations of all functions together grew from 100 to 110' --fail-on allocations greedy
    gate 1 'failed: the bytes' --fail-on bytes greedy
}

@test "the gate never passes for want of a measure" {
    bounded cyglaunch -q -o "$BATS_TEST_TMPDIR/bare" -F 0 ./regressed 1 100
    gate 2 'was recorded with -F 0' --fail-on time "$BATS_TEST_TMPDIR/bare"
    gate 2 'without --heap' --fail-on bytes "$BATS_TEST_TMPDIR/bare"
    gate 2 "'speed' is not one of calls, time" --fail-on speed same
    assert_refused 2 'needs --fail-above' cygreport --diff base --fail-on time same
}

@test "samples of part of a run are not taken for its time" {
    bounded cyglaunch -q -o "$BATS_TEST_TMPDIR/paused" -S --paused \
        sh -c "kill -USR1 \$PPID; exec ./regressed 200 100"
    gate 2 '--paused left out the start' --fail-on time "$BATS_TEST_TMPDIR/paused"
}

@test "sides with different numbers of recordings are refused" {
    gate 2 'the base has 2 recordings and the new side has 1' --diff same greedy
    gate 0 'from 200 to 200' --fail-on allocations --diff same base same
}

@test "--pid chooses in the base too, and one process is not judged against several" {
    local base=$PWD/base pair=(sh -c "$PWD/regressed 1 10; $PWD/regressed 1 20; true") pid
    enter_scratch
    bounded cyglaunch -q -o other --heap "${pair[@]}"
    profile --heap "${pair[@]}"
    pid=$(json '.threads[] | select(.command | endswith("regressed 1 20")).pid')
    run -0 bounded cygreport --diff out --pid "$pid" out
    assert_contains "$output" 'No function changed'
    run -0 bounded cygreport --diff other --pid "$pid" out
    assert_contains "$output" 'so all of it counts'
    assert_refused 2 'with all of the base' cygreport --diff other --fail-above 1 --pid "$pid" out
    run -0 bounded cygreport --diff "$base" --fail-above 1 --fail-on bytes --pid "$pid" out
}
