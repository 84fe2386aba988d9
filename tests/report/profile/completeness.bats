#!/usr/bin/env bats
# counts_complete: each way to lose calls shows in the JSON and the summary, and fails the gate.
# shellcheck disable=SC2154 # bats sets stderr.

load ../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile partial report/partial.c
    bounded cyglaunch -q -o base ./partial
}

setup() {
    enter_scratch
    cp "$BATS_FILE_TMPDIR/partial" .
    cp "$BATS_FILE_TMPDIR"/base/cygdata.* whole
}

assert_complete() {
    assert_json '.counts_complete == true and .incomplete_because == []'
    [[ $stderr != *incomplete* ]] || fail "$stderr"
    bounded cygreport --diff whole --fail-above 1000 out/cygdata.* >/dev/null
}

# assert_incomplete PART: of the reason.
assert_incomplete() {
    assert_json '.counts_complete == false'
    assert_contains "$(json '.incomplete_because[]')" "$1"
    assert_contains "$(bounded cygreport --format flat out/cygdata.* | tr '\n' ' ')" "Counts are incomplete. $(json '.incomplete_because[0]')"
    run -2 bounded cygreport --diff whole --fail-above 1000 out/cygdata.*
    assert_contains "$output" 'needs whole call counts'
    run -2 bounded cygreport --diff out/cygdata.* --fail-above 1000 whole
}

# start_waiting [OPTION]...: records ./partial, which waits until descriptor 7 is closed. Sets JOB.
start_waiting() {
    mkfifo input
    exec_bounded cyglaunch -o out "$@" <input >/dev/null 2>summary &
    JOB=$!
    exec 7>input
}

has_recorded() {
    load_profile 2>/dev/null && [[ $(json "$1") == true ]]
}

finish_waiting() {
    exec 7>&-
    wait "$JOB"
    load_profile
}

@test "counts are complete whatever the program does, and whatever the user leaves out" {
    for words in ./partial './partial child' './partial crash' '--wait-all ./partial daemon' \
        '-d 1h ./partial' '-f leaf ./partial' '--heap ./partial' 'env ./partial'; do
        read -ra words <<<"$words"
        profile "${words[@]}" </dev/null
        assert_calls leaf 1000
        assert_complete
    done
    profile --no-children ./partial child
    assert_complete
}

@test "a child that outlives the program" {
    start_waiting ./partial daemon
    wait "$JOB"
    exec 7>&-
    load_profile
    assert_incomplete --wait-all
    assert_contains "$(tr '\n' ' ' <summary)" 'Counts are incomplete. A child that outlived the program was detached'
    assert_contains "$(json '.notes[]')" --wait-all
}

@test "a run that -d cuts short" {
    start_waiting -d 10ms ./partial wait
    wait_until has_recorded '.partial == false'
    finish_waiting
    assert_incomplete --duration
}

@test "a run that starts paused" {
    profile --paused ./partial
    assert_incomplete --paused
    assert_json '.threads[0].calls == null'
}

@test "a run that SIGUSR1 pauses, and one that is still going" {
    start_waiting ./partial wait
    wait_until has_recorded '.calls > 0'
    assert_incomplete 'Part of the run is not in the recording'
    kill -USR1 "$(pgrep -P "$JOB")"
    wait_until has_recorded '.notes != []'
    finish_waiting
    assert_incomplete SIGUSR1
}

@test "an attach, even one that sees the program end" {
    mkfifo input
    exec_bounded ./partial wait <input &
    target_job=$!
    exec 7>input
    wait_until pgrep -xP "$target_job" partial
    exec_bounded cyglaunch -q -o out -p "$(pgrep -xP "$target_job" partial)" 7>&- &
    JOB=$!
    wait_until has_recorded '.probes.jump > 0'
    finish_waiting
    assert_incomplete attached
}

@test "a child that is let go for a debugger" {
    profile ./partial traced
    assert_incomplete debugger
}

@test "a child that cannot be profiled" {
    compile_narrow i386
    profile sh -c './i386; ./partial'
    assert_incomplete 'was not profiled'
}

@test "a program that falls back to samples" {
    echo 'long peek(void) { long word; __asm__("mov %%gs:0, %0" : "=r"(word)); return word; }' >segment.c
    compile segment report/partial.c segment.c
    profile ./segment
    assert_incomplete 'has only samples'
}

@test "a merge is complete only if each part is, and -S has no counts to judge" {
    profile -S ./partial
    assert_json '.counts_complete == null'
    load_profile whole whole
    assert_json '.counts_complete'
    load_profile whole out/cygdata.*
    assert_json '.counts_complete == false'
    assert_refused 2 'was recorded with -S' cygreport --diff whole --fail-above 1000 whole out/cygdata.*
    profile --paused ./partial
    load_profile whole out/cygdata.*
    assert_json '.counts_complete == false'
}

@test "a recording of release 0.1.0 with a child is not known to be complete, but can be a base" {
    old=$ROOT/tests/fixtures/version-1.cygdata
    load_profile "$old"
    assert_json '.counts_complete == null'
    run --separate-stderr -0 bounded cygreport --diff "$old" --fail-above 0 "$old"
    assert_contains "$stderr" 'did not record whether counts are complete'
}
