# Attaching to several processes: -p A,B and --tree.
load ../../helpers
load ../../attach

start_service() {
    compile preforked attach/preforked.c
    start ./preforked
    read -r _ _ FIRST SECOND GRANDCHILD <target.out
}

snapshot_all() {
    local pid
    for pid in "$TARGET" "$FIRST" "$SECOND" "$GRANDCHILD"; do
        TARGET=$pid snapshot
    done
}

# serves PID...: exactly these processes have calls in the recording so far.
serves() {
    load_profile 2>/dev/null &&
        [[ $(json '[.threads[] | select(.calls > 0) | .pid] | sort | join(" ")') == "$(printf '%s\n' "$@" | sort -n | xargs)" ]]
}

@test "--tree records the descendants that are there, and leaves each as it was" {
    start_service
    local before
    before=$(snapshot_all)
    attach_in_background --tree
    wait_until serves "$FIRST" "$SECOND" "$GRANDCHILD"
    detach
    assert_equal "$(snapshot_all)" "$before"
    finish_target
}

@test "-p takes several processes, and goes on when the first has ended" {
    start_service
    exec_bounded "${USER_PREFIX[@]}" sh -c 'echo $$ >short.pid; exec sleep 60' 7>&- &
    wait_until test -s short.pid
    STARTED+=("$(<short.pid)")
    local master=$TARGET
    TARGET=$(<short.pid) attach_in_background -p "$FIRST,$GRANDCHILD" -p "$FIRST"
    kill "$(<short.pid)"
    wait_until serves "$FIRST" "$GRANDCHILD"
    assert_equal "$(TARGET=$FIRST status_field TracerPid)" "$LAUNCHER"
    detach
    TARGET=$master finish_target
}

@test "a killed launcher harms none of them, and the next attach cleans up all" {
    start_service
    local before
    before=$(snapshot_all)
    attach_in_background --tree
    wait_until serves "$FIRST" "$SECOND" "$GRANDCHILD"
    kill -KILL "$LAUNCHER"
    wait "$LAUNCHER_JOB" || true
    attach --tree -d 10ms
    assert_equal "$(snapshot_all)" "$before"
    finish_target
}

@test "a master that only waits is told of --tree, and one bad id refuses all" {
    start_service
    attach -d 500ms
    assert_contains "$(tr '\n' ' ' <attach.err)" '--tree records them'
    assert_refused 125 'no such process: 2147483647' ./cyglaunch -p "$FIRST,2147483647"
    assert_refused 125 'not a whole number' ./cyglaunch -p "$FIRST,"
    assert_refused 125 '--tree needs -p' ./cyglaunch --tree true
    finish_target
}

@test "a process is named for the program that it ran at the time" {
    profile sh -c 'for i in 1 2 3 4 5 6 7 8; do env sleep 0; done'
    assert_json '[.threads[] | .name as $name | .command | startswith($name) or $name == "dash"] | all'
    assert_json '[.threads[] | select(.name == "sleep")] | length == 8'
}

# connect: a client that stays connected, and runs the queries that `ask` gives it. Sets BACKEND.
connect() {
    mkfifo queries answers
    exec_bounded "${USER_PREFIX[@]}" "$POSTGRES/psql" -XAtq -h "$PWD" -p 5432 -U tester postgres \
        <queries >answers 7>&- &
    exec 8>queries 9<answers
    BACKEND=$(ask 'select pg_backend_pid()')
}

# ask QUERY: prints the answer, which is one line.
ask() {
    echo "$1;" >&8
    local answer
    read -r -t 60 answer <&9 && echo "$answer"
}

backend_has_calls() {
    ask 'select 1' >/dev/null && has_checkpointed_calls PortalRun
}

@test "a slow query is found under a PostgreSQL postmaster that already has backends" {
    local versions=(/usr/lib/postgresql/*/bin/initdb)
    POSTGRES=${versions[-1]%/*}
    bounded "${USER_PREFIX[@]}" "$POSTGRES/initdb" -D data -U tester -A trust --no-sync --no-locale
    # shellcheck disable=SC2016
    start sh -c 'echo ready $$; exec "$@"' sh "$POSTGRES/postgres" -D data -h '' -k "$PWD" -p 5432 \
        -c shared_buffers=1MB -c dynamic_shared_memory_type=mmap
    wait_until grep -q 'ready to accept' target.err
    connect

    attach_in_background --tree --slow PortalRun=200ms 8>&-
    wait_until backend_has_calls
    assert_equal "$(ask 'select sum(factorial(n)) from generate_series(1, 5) n, pg_sleep(0.3)')" 153
    detach

    run -0 bounded cygreport --format slow --pid "$BACKEND" out/cygdata.*
    assert_contains "$output" 'blocked in epoll'
    assert_contains "$output" pg_sleep
    load_profile --pid "$BACKEND" out/cygdata.*
    assert_calls numeric_fac 5
    assert_equal "$(ask 'select 6 * 7')" 42
    exec 8>&-
    kill -INT "$TARGET"
    assert_job_status "$TARGET_JOB" 0
}
