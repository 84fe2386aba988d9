#!/usr/bin/env bats
# The terminal browser on a recording that is still being written.

load ../../helpers
load ../../tui

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile ticking report/ticking.c
    bounded cyglaunch -q --no-cyglog -o timed --times ./ticking 3000
}

teardown() {
    touch stop
    wait
    in_tmux kill-server 2>/dev/null || true
}

bytes_read() {
    awk '$1 == "rchar:" { print $2 }' "/proc/$(<pid)/io"
}

# assert_functions [OPTION]... RECORDING
assert_functions() {
    await "$(cygreport --format flat "$@" 2>/dev/null | sed -n 2p)"
    await "$(rows_of 150 "$HEADINGS" --inline --format flat "$@")"
}

@test "each part of a growing recording gives the text report's figures, and is read once" {
    local whole size percent before known
    whole=$(echo "$BATS_FILE_TMPDIR"/timed/cygdata.*)
    size=$(stat -c %s "$whole")
    head -c $((size * 45 / 100)) "$whole" >growing
    browse 150x50 growing
    assert_functions growing
    # Whoever starts again from here finds nothing.
    dd if=/dev/zero of=growing bs=1 seek=12 count=100 conv=notrunc status=none
    for percent in 85 99 100; do
        before=$(bytes_read)
        head -c $((size * percent / 100)) "$whole" >part
        known=$(stat -c %s growing)
        tail -c +$((known + 1)) part >>growing
        assert_functions part
        ((percent < 99 || $(bytes_read) - before < size / 2)) ||
            fail "read $(($(bytes_read) - before)) bytes of $size at $percent%"
    done
    assert_lacks partial screen
    quit
}

calls_shown() {
    screen | sed -nE '3s/.*: ([0-9,]+) calls.*/\1/p' | tr -d ,
}

shows_more_than() {
    (($(calls_shown) + 0 > $1))
}

@test "an attached program is watched to its end" {
    exec_bounded "$BATS_FILE_TMPDIR/ticking" &
    local job=$!
    wait_until pgrep -P $job
    start_terminal 200x10 "timeout --foreground -k 5 60 $BUILD/cyglaunch -p $(pgrep -P $job)"
    await 'Recording: '
    local recording
    recording=$(screen | sed -n 's/^To watch:  cygreport --tui //p')
    browse 150x50 --format flat --sort name --weight calls "$recording"
    await '  tick'
    search_for tick
    await_cursor '  tick'
    eventually shows_more_than "$(calls_shown)"
    await_state 'live  '
    cursor_has '  tick'

    press 3
    await 'Call tree by calls'
    await_state 'behind: r updates  '
    local calls
    calls=$(calls_shown)
    press r
    eventually shows_more_than "$calls"

    press 1 p
    await_state 'paused  '
    touch stop
    wait $job
    wait_until compgen -G 'cygreport.*.txt'
    screen_has partial
    press p
    assert_functions --sort name "$recording"
    press 3
    await "$(cygreport --format flat "$recording" | sed -n 2p)"
    quit
}
