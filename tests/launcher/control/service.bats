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
