#!/usr/bin/env bats
# Attaching, pausing and detaching. CYCLES and KILLS scale the soak tests.

load ../../helpers
load ../../attach

attach_to_steps() {
    PLAIN_SUM=$(program_sum)
    attach_in_background "$@"
    wait_until is_patched
}

end_attach() {
    kill -"${1:-INT}" "$LAUNCHER"
    wait "$LAUNCHER_JOB" || fail "cyglaunch ended with status $?" "$(cat attach.err)"
    load_profile
}

@test "counts and arcs are exact from the first event, and levels go negative" {
    start_steps
    step
    attach_to_steps
    step
    step
    echo q >&7
    wait "$LAUNCHER_JOB"
    load_profile
    assert_calls work 2
    assert_calls inner 0
    assert_arc inner work 2
    assert_arc work leaf 2000
    assert_arc outer leaf 1
    assert_json '.exit_status == 3'
    assert_equal "$(head -n 2 out/cyglog.* | cut -c 1-3 | xargs)" '+ 0 + 1'
    grep -q '^- -1 ' out/cyglog.*
}

@test "SIGTERM ends the recording, and the target goes on as it was" {
    start_steps
    local before
    before=$(snapshot)
    attach_to_steps --times
    step
    end_attach TERM
    assert_calls leaf 1000
    assert_json '.exit_status == null'
    assert_json 'named("inner") | .total_ns > 0 and .min_ns == null and .max_ns == null'
    assert_json 'named("work") | .min_ns == .max_ns and .max_ns > 0'
    assert_equal "$(snapshot)" "$before"
    step
}

@test "SIGUSR1 switches the probes on and off" {
    start_steps
    PLAIN_SUM=$(program_sum)
    attach_in_background --paused
    step
    for _ in 1 2; do
        kill -USR1 "$LAUNCHER"
        wait_until is_patched
        step
        kill -USR1 "$LAUNCHER"
        wait_until is_plain
        step
    done
    end_attach
    assert_arc inner work 2
    assert_calls leaf 2000
}

@test "a call in progress is timed only while recording is on, and a pause is noted" {
    start_steps
    PLAIN_SUM=$(program_sum)
    attach_in_background --paused --times
    sleep 1
    kill -USR1 "$LAUNCHER"
    wait_until is_patched
    step
    kill -USR1 "$LAUNCHER"
    wait_until is_plain
    end_attach
    assert_json 'named("inner").total_ns < .wall_ns - 0.9e9'
    assert_contains "$(cat attach.err)" 'SIGUSR1 switched recording off'
}

@test "a wait for room in the ring is in no function's time, also when a signal ends it" {
    compile spinner attach/spinner.c
    start ./cyglaunch -q -o out --times -F 0 ./spinner
    LAUNCHER=$(status_field TracerPid)
    STARTED+=("$LAUNCHER")
    kill -STOP "$LAUNCHER"
    sleep 1
    kill -TERM "$TARGET"
    wait_until has_state t
    kill -CONT "$LAUNCHER"
    wait "$TARGET_JOB"
    load_profile
    assert_json 'named("main").total_ns < .wall_ns - 0.5e9'
}

@test "a launched program that starts paused is probed by SIGUSR1" {
    start_steps ./cyglaunch -o out --paused ./steps
    PLAIN_SUM=$(program_sum)
    step
    kill -USR1 "$(status_field TracerPid)"
    wait_until is_patched
    step
    echo q >&7
    assert_job_status "$TARGET_JOB" 3
    load_profile
    assert_arc inner work 1
}

@test "a launched program that is never switched on has no counts, not counts of zero" {
    profile --paused sh -c :
    assert_json '.probes.jump == 0 and all(.functions[]; .calls == null)'
    assert_contains "$stderr" 'its process never got probes'
}

@test "--duration lets a launched program go, and waits for its status" {
    start_steps ./cyglaunch -o out -d 100ms ./steps
    wait_until grep -q Wrote target.err
    assert_equal "$(status_field TracerPid)" 0
    step
    echo q >&7
    assert_job_status "$TARGET_JOB" 3
    load_profile
    assert_calls work 0
    assert_calls outer 1
}

@test "a deleted binary is read through /proc" {
    start_steps
    cp /bin/true other
    mv other steps
    attach_to_steps
    step
    end_attach
    assert_arc work leaf 1000
}

@test "a target in other mount and pid namespaces is read through /proc" {
    unshare -Urpfm true || skip "no user namespaces"
    compile steps attach/steps.c
    mkdir hidden
    start_steps unshare -Urpfm --kill-child sh -c 'mount -t tmpfs none hidden && cp steps hidden && exec hidden/steps'
    STARTED=("$TARGET_JOB")
    TARGET=$(pgrep -P "$(pgrep -P "$TARGET_JOB")")
    STARTED+=("$TARGET")
    attach_to_steps
    step
    end_attach
    assert_arc work leaf 1000
}

CALLERS_OF_SERVE='on_timer run_visitor_and_child visitor worker'

callers_of_serve() {
    json '[.arcs[] as $arc | select($arc.calls > 0 and .functions[$arc.callee].name == "serve")
        | if $arc.caller then .functions[$arc.caller].name else "-" end] | unique | join(" ")'
}

has_every_caller_of_serve() {
    load_profile 2>/dev/null && [[ $(callers_of_serve) == "$CALLERS_OF_SERVE" ]]
}

@test "cycles of attach and detach leave a busy server as it was" {
    compile server attach/server.c
    TARGET_SECONDS=1200 start ./server
    local before modes=(-q -q --times --breakpoints=all)
    before=$(snapshot)
    for ((cycle = 0; cycle < ${CYCLES:-40}; cycle++)); do
        attach -d "$((cycle / 4 % 10 + 1))ms" "${modes[cycle % 4]}"
    done
    assert_equal "$(snapshot)" "$before"
    attach_in_background
    wait_until has_every_caller_of_serve
    end_attach
    assert_json '.lost_events == 0'
    assert_equal "$(callers_of_serve)" "$CALLERS_OF_SERVE"
    finish_target
}

@test "killing cyglaunch at any moment harms nothing, and the next attach cleans up" {
    compile server attach/server.c
    TARGET_SECONDS=1200 start ./server
    local before recording
    before=$(snapshot)
    for ((kill = 0; kill < ${KILLS:-40}; kill++)); do
        rm -rf out
        # The delays spread evenly from 1 to 31 ms, and none comes twice in 300 rounds.
        run bounded timeout --foreground --preserve-status -s KILL "0.$(printf %04d $((kill * 113 % 300 + 10)))" \
            "${USER_PREFIX[@]}" ./cyglaunch -q -o out -p "$TARGET" -d 5ms
        ((status == 137 || status == 0)) || fail "cyglaunch ended with status $status" "$output"
        kill -0 "$TARGET" || fail "the target died" "$(cat target.out)"
        for recording in out/cygdata.*; do
            [[ ! -s $recording ]] || load_profile "$recording"
        done
    done
    # On a slow machine, each of those kills may come before the probes. This one comes after.
    attach_until_called serve
    kill -KILL "$LAUNCHER"
    assert_job_status "$LAUNCHER_JOB" 137
    [[ $(snapshot) != "$before" ]] || fail 'the killed run left nothing to clean up'
    attach_until_called serve
    detach
    assert_equal "$(snapshot)" "$before"
    finish_target
}

@test "waits in epoll_wait, read, nanosleep, a futex and sigtimedwait go on" {
    compile blocked attach/blocked.c
    start ./blocked
    for _ in 1 2 3 4 5; do
        attach -d 10ms
        attach -d 10ms --wall
    done
    finish_target
}

@test "a thread that is slow to stop does not hold up the others" {
    compile slow attach/slow_thread.c
    start ./slow
    for _ in 1 2 3; do
        LIMIT_SECONDS=10 attach -d 100ms
    done
    load_profile
    assert_json '.probes.jump > 0'
    finish_target
}

@test "an exec in the middle of an attach is followed" {
    compile restless attach/restless.c
    start ./restless
    # About one attach in a hundred has the exec come while the threads are being seized.
    for ((cycle = 0; cycle < 300; cycle++)); do
        LIMIT_SECONDS=10 attach -q -d 5ms
        ((cycle % 25)) && continue
        load_profile
        assert_json '.exit_status == null'
    done
    touch stop
    wait "$TARGET_JOB"
    assert_equal "$(tail -n 1 target.out)" ok
}

@test "an io_uring worker from one recording does not keep the probes out of the next" {
    compile steps_of_uring attach/uring.c
    start ./steps_of_uring
    attach_to_steps
    STEPS=0 step
    end_attach
    ! grep -q refused target.out || skip "no io_uring"
    attach -d 1ms
    load_profile
    assert_json '.probes.jump > 0'
}

@test "a stopped target stays stopped" {
    compile server attach/server.c
    start ./server
    kill -STOP "$TARGET"
    wait_until has_state T
    local before
    before=$(snapshot)
    attach -d 20ms
    wait_until has_state T
    assert_equal "$(snapshot)" "$before"
    kill -CONT "$TARGET"
    finish_target
}

@test "so does one that was stopped in its own code" {
    compile spinner attach/spinner.c
    start ./spinner
    sleep 0.05
    kill -STOP "$TARGET"
    wait_until has_state T
    LIMIT_SECONDS=10 attach -d 20ms
    wait_until has_state T
    kill -CONT "$TARGET"
    finish_target
}

@test "an inherited SIGCHLD that is ignored does not hide the stops" {
    start_steps
    USER_PREFIX+=(env --ignore-signal=CHLD)
    LIMIT_SECONDS=10 attach -d 10ms
    step
}

@test "a target under a killing seccomp filter survives, with no counts" {
    compile blocked attach/blocked.c
    start ./blocked filtered
    attach -d 10ms
    assert_contains "$(xargs <attach.err)" 'seccomp filter'
    load_profile
    assert_json '.probes.jump == 0'
    finish_target
}

@test "a target under the filter that cyglaunch has too gets its probes" {
    compile container attach/container.c
    USER_PREFIX+=(./container)
    start_steps
    attach_to_steps
    step
    end_attach
    assert_calls leaf 1000
}

@test "a thread's id stands for its process" {
    compile blocked attach/blocked.c
    start ./blocked
    local threads=("/proc/$TARGET/task/"*) process=$TARGET
    TARGET=${threads[-1]##*/} attach -d 1ms
    [[ -s out/cygdata.$process ]]
    finish_target
}

@test "a terminal shows a live status line" {
    start_steps
    run bounded script -qec "${USER_PREFIX[*]} ./cyglaunch -o out -p $TARGET -d 1.2s" /dev/null
    [[ $output =~ Recording:\ 1\.[0-9]+\ s,\ 0\ calls, ]] || fail "$output"
    assert_contains "$output" "cygreport --tui $(realpath out/cygdata.*)"
}

@test "refusals name the cause" {
    # Every pid is below the kernel's limit.
    assert_refused 125 'no such process' cyglaunch -p "$(</proc/sys/kernel/pid_max)"
    start_steps
    attach_in_background
    assert_refused 125 "already traced by process $LAUNCHER" cyglaunch -p "$TARGET"
    end_attach
    if ((EUID == 0)); then
        assert_refused 125 "belongs to another user" setpriv --reuid=daemon ./cyglaunch -p "$TARGET"
        assert_refused 125 CAP_SYS_PTRACE setpriv --bounding-set=-sys_ptrace ./cyglaunch -p "$TARGET"
    fi
    if grep -qs '^Name:.kthreadd' /proc/2/status; then
        assert_refused 125 'kernel thread' "${USER_PREFIX[@]}" ./cyglaunch -p 2
    fi
}

@test "a zombie is refused" {
    # shellcheck disable=SC2016
    start sh -c 'sleep 0.05 & echo ready $!; exec cat'
    wait_until has_state Z
    assert_refused 125 zombie cyglaunch -p "$TARGET"
}

@test "a large write is whole across an attach and a detach" {
    compile writer attach/writer.c
    start ./writer
    for _ in 1 2 3 4 5 6 7 8; do
        attach -d 5ms
    done
    finish_target
}
