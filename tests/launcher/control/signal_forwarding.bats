# Signals that reach the launcher, but are meant for the program or for its parent.
load ../../helpers

setup_file() {
    compile "$BATS_FILE_TMPDIR/relayed" relayed.c
}

setup() {
    enter_scratch
    cp "$BATS_FILE_TMPDIR/relayed" .
}

# assert_as_untraced SCENE LINES [OPTION]...: however the program takes its signals.
assert_as_untraced() {
    local -x TAKE_WITH
    for TAKE_WITH in ${WAYS:-handler sigwait signalfd}; do
        run --separate-stderr -0 bounded ./relayed "$1" ./relayed
        local untraced=$output
        assert_equal "${#lines[@]}" "$2" "lines in: $output"
        rm -rf out
        run --separate-stderr -0 bounded ./relayed "$1" cyglaunch -q -o out "${@:3}" ./relayed
        assert_equal "$output" "$untraced" "taken with $TAKE_WITH"
    done
}

@test "queued signals keep their number, order, values and sender" {
    assert_as_untraced queued 100
}

@test "a signal to cyglaunch alone arrives once, from its sender" {
    assert_as_untraced alone 7
}

@test "a signal to the group arrives once, however it is taken" {
    assert_as_untraced group 7
}

@test "a SIGCHLD that is sent arrives once, and those that tell of stops do not" {
    assert_as_untraced sigchld 3 -F 0
}

@test "a SIGCHLD does not end the recording of an attached process" {
    cat >script <<'END'
(
    until grep -q '^TracerPid:.[1-9]' "/proc/$BASHPID/status"; do sleep 0.02; done
    for _ in 1 2 3 4 5; do kill -CHLD $$ && sleep 0.01; done
    exit 5
) &
exec cyglaunch -q -o out -p $!
END
    bounded bash script
    load_profile
    assert_json '.exit_status == 5'
}

@test "real-time signals to the group and to cyglaunch add up" {
    assert_as_untraced mixed 50
}

@test "a signal to the group arrives once after --duration" {
    WAYS=sigwait assert_as_untraced group 7 -d 1ms
}

@test "a program that starts a process group still gets its job's signals" {
    WAYS=sigwait assert_as_untraced own-group 7
}

@test "the program's signals reach its parent, and its SIGUSR1 does not switch recording" {
    assert_as_untraced from-program 3
    load_profile
    assert_calls leaf 100
    assert_json .counts_complete
}

@test "under --paused, a program can switch its own recording on" {
    compile steps attach/steps.c
    profile --paused sh -c 'kill -USR1 $PPID; printf "\nq\n" | ./steps'
    assert_calls work 1
}

@test "the signal that timeout sends twice arrives once" {
    compile signals launch_signals.c
    exec_bounded cyglaunch -q -o out ./signals >log &
    local runner=$!
    wait_until grep -qs pid log
    kill -TERM $runner
    assert_job_status $runner 7
    assert_contains "$(cat log)" 'received 1'
}

@test "signals are passed on after the group was stopped and cyglaunch alone continued" {
    compile signals launch_signals.c
    exec_bounded setsid -w cyglaunch -q -o out ./signals >log &
    local runner=$! launcher
    wait_until grep -qs pid log
    launcher=$(pgrep -P $runner)
    kill -STOP -- "-$launcher"
    kill -CONT "$launcher"
    kill -TERM "$launcher"
    assert_job_status $runner 7
    assert_contains "$(cat log)" 'received 1'
}

@test "an attached process that signals the group which it shares does not end the recording" {
    cat >script <<'END'
trap '' USR1 TERM
(
    until grep -q '^TracerPid:.[1-9]' "/proc/$BASHPID/status"; do sleep 0.02; done
    kill -USR1 0 && kill -TERM 0 && sleep 0.3
    exit 5
) &
exec cyglaunch -q -o out -p $!
END
    bounded setsid -w bash script
    load_profile
    assert_json '.exit_status == 5 and all(.notes[], .incomplete_because[]; contains("SIGUSR1") | not)'
}

@test "only one process passes for cyglaunch, and none is left behind" {
    cp "$BUILD/cyglaunch" "launcher$$"
    compile signals launch_signals.c
    exec_bounded "$PWD/launcher$$" -q -o out ./signals >log &
    local runner=$! launcher children
    wait_until grep -qs pid log
    launcher=$(pgrep -P $runner)
    children=$(pgrep -d, -P "$launcher")
    wait_until test "$(pidof "launcher$$")" = "$launcher"
    assert_equal "$(pgrep -P "$launcher" -f launcher)" ''
    kill -TERM "$launcher"
    assert_job_status $runner 7
    run -1 ps -p "$children"
}
