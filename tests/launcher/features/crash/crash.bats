#!/usr/bin/env bats
# The report of a crash: the signal, the address, the stack and the last calls.
# shellcheck disable=SC2016 # jq has its own $.

load ../../../helpers
load ../../../attach

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile endings crash/endings.c
    compile uncaught crash/uncaught.cc
}

# This and `attached` run PROGRAM [ARG] to its end, and leave cyglaunch's summary in $summary.
launched() {
    cp "$BATS_FILE_TMPDIR/$1" .
    profile "./$1" "${@:2}" </dev/null
    summary=$stderr
}

code_differs_from() {
    [[ $(code_sum) != "$1" ]]
}

attached() {
    cp "$BATS_FILE_TMPDIR/$1" .
    rm -f input target.out
    start "./$1" "${@:2}"
    MODULE=$1
    local plain
    plain=$(code_sum)
    attach_in_background
    wait_until code_differs_from "$plain"
    echo >&7
    wait "$TARGET_JOB" || true
    assert_job_status "$LAUNCHER_JOB" 0
    STARTED=()
    load_profile
    summary=$(<attach.err)
}

# line_of NAME: where the sources say "line of NAME".
line_of() {
    grep -hnw "line of $1" "$PROGRAMS"/crash/* | cut -d: -f1
}

# assert_stack NAME...: the frames that have lines are these, innermost first.
assert_stack() {
    assert_equal "$(json '[.crashes[0].stack[] | select(.line).name] | join(" ")')" "$*" 'the stack'
}

# assert_open NAME...: the calls that never ended are these, and come last.
assert_open() {
    bounded cygreport --format calls out/cygdata.* >lines
    assert_equal "$(jq -r 'select(.finished == false).name' lines | xargs)" "$*" 'the unfinished calls'
    assert_equal "$(tail -n $# lines | jq -r .name | xargs)" "$*" 'the last calls'
}

assert_summary() {
    local part
    for part; do
        assert_contains "$(tr -s ' \n' ' ' <<<"$summary")" "$part"
    done
}

@test "a fault has its address, its inlined frames with their lines, and the calls before it" {
    for how in launched attached; do
        $how endings fault
        assert_json '[.signal, .fault_address, .exit_status] == ["SIGSEGV", "0x10", 139]'
        assert_stack add credit serve main
        assert_equal "$(json '[.crashes[0].stack[:4][] | .line, .inlined] | join(" ")')" \
            "$(line_of add) true $(line_of credit) false $(line_of serve) false $(line_of main) false"
        assert_open credit serve main
        assert_summary 'SIGSEGV at address 0x10' "add endings.c:$(line_of add) (inlined) credit endings.c:" \
            'serve { find credit (unfinished) } serve (unfinished) } main'
        assert_contains "$(<out/cygreport.*)" "endings.c:$(line_of serve)"
    done
    assert_contains "$(bounded cygreport --format html out/cygdata.*)" "credit endings.c:$(line_of credit)"
}

@test "abort has no address, and shows who called it" {
    for how in launched attached; do
        $how endings abort
        assert_json '[.signal, .fault_address] == ["SIGABRT", null]'
        assert_stack give_up main
        assert_open give_up main
        assert_summary SIGABRT "give_up endings.c:$(line_of give_up)"
    done
    launched endings assert
    assert_summary 'SIGABRT (failed assertion)'
}

@test "a stack overflow is called one, in a few lines" {
    for how in launched attached; do
        $how endings overflow
        assert_json '.signal == "SIGSEGV" and .fault_address != null
            and (.crashes[0] | .reason == "stack overflow" and .depth > 1000 and .stack[0].name == "descend"
                 and any(.stack[]; .name == "main"))'
        assert_summary '(stack overflow)' 'descend (unfinished)'
        (($(wc -l <<<"$summary") < 80)) || fail "$summary"
    done
    # The handler has no stack to run on, and the kernel sends a second signal with no address.
    launched endings handled-overflow
    assert_json '.fault_address != null and .crashes[0].reason == "stack overflow"'
}

@test "an uncaught exception shows where it was thrown" {
    for how in launched attached; do
        $how uncaught
        assert_json '.signal == "SIGABRT"'
        assert_stack parse load main
        assert_open parse load main
        assert_summary 'SIGABRT (uncaught exception)' "parse uncaught.cc:$(line_of parse)"
    done
}

@test "a crash in another thread names it, and the report has the other threads too" {
    for how in launched attached; do
        $how endings thread
        assert_json '.fault_address == "0x10" and (.crashes | length == 1)
            and .crashes[0].tid == (.threads[] | select(.name == "worker").tid)'
        assert_stack add credit serve work
        assert_open await_worker main credit serve work
        assert_summary '(worker) crashed in: add '
        summary=$(bounded cygreport --format crash out/cygdata.*)
        assert_summary '(endings) was in:' 'await_worker endings.c:' 'await_worker (unfinished)'
    done
}

@test "a call that returned just before the crash has ended" {
    launched endings returned
    assert_json '.fault_address == "0x8"'
    assert_open fault_after_return main
}

@test "a call through a null pointer shows its caller" {
    launched endings wild
    assert_json '.fault_address == "0x0"'
    assert_stack call_back main
    assert_open call_back main
}

@test "a handler that aborts does not hide the fault" {
    launched endings handled-fault
    assert_json '[.signal, .fault_address, .crashes[0].fault_signal] == ["SIGABRT", "0x10", "SIGSEGV"]'
    assert_stack on_fault add credit serve main
    assert_summary 'SIGABRT, in the handler of a SIGSEGV at address 0x10' 'serve { find credit { on_fault (unfinished) }'
}

@test "a crash is reported with no probes, samples or order, and in a static program" {
    cp "$BATS_FILE_TMPDIR/endings" .
    for option in -S -F0 --counts; do
        profile $option ./endings fault </dev/null
        assert_stack add credit serve main
        assert_contains "$stderr" "endings.c:$(line_of credit)"
    done
    compile static crash/endings.c -static
    profile ./static fault </dev/null
    assert_stack add credit serve main
}

@test "a child's crash is not the program's, and neither is a status or a request to end" {
    launched endings child
    assert_json '[.signal, .fault_address, .exit_status] == [null, null, 0] and .crashes[0].pid != .threads[0].pid'
    assert_summary 'SIGSEGV at address 0x10'
    launched endings status
    assert_json '[.signal, .exit_status, .crashes] == [null, 139, []]'
    assert_contains "$(bounded cygreport --format crash out/cygdata.*)" 'no process that a signal ended'
    launched endings term
    assert_json '[.signal, .fault_address] == ["SIGTERM", null]'
    assert_lacks Crash echo "$summary"
    assert_contains "$(bounded cygreport --format crash out/cygdata.*)" 'SIGTERM ended process'
}
