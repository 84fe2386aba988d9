#!/usr/bin/env bats
# Waits under --wall: where they are, and for a mutex which lock, and what its holder was doing.

load ../../../helpers

# assert_locks [SLEEPER=doze]: checks the profile of a run of sampling/locks.c.
assert_locks() {
    assert_status 0
    local heap=${lines[0]} holder
    holder=$(json '.threads[] | select(.name == "holder").tid')
    # The waits for the semaphore, the join and the condition are no locks.
    assert_json 'named("wait_for_condition").total_ns > 0'
    assert_equal "$(json '[.locks[] | .name // .address] | sort | join(" ")')" \
        "$heap shared_lock table_lock"
    assert_json 'all(.locks[]; .wait_ns == ([.holders[].wait_ns] | add))'
    assert_json "all(.locks[].holders[]; .tid == $holder or .tid == null)"
    assert_json 'all(.locks[].holders[]; .function != "work_unlocked")'
    local leading='[.holders[].function | values][0]'
    assert_equal "$(json ".locks[] | select(.name == \"table_lock\") | $leading")" rebuild_table
    assert_contains "$(json ".locks[] | select(.name == null) | $leading")" "${1:-doze}"
    assert_json '.locks[] | select(.name == "shared_lock") | [.holders[].tid] == [null]'
}

@test "a wait for a mutex has the lock, its holder and the holder's function" {
    compile locks sampling/locks.c -pthread
    profile --wall ./locks
    assert_locks
    assert_contains "$stderr" table_lock
    run bounded cygreport --format threads out/cygdata.*
    [[ $output =~ table_lock[^%]*%\ +holder\ [0-9]+\ +rebuild_table ]] || fail "$output"
}

@test "locks are found in a static program whose stacks need the frame pointer" {
    compile locks sampling/locks.c -pthread -static -O0
    profile -S --wall ./locks
    assert_locks clock_nanosleep # Here the C library is part of the program.
}

@test "a holder is found in another pid namespace" {
    unshare -Urpf true || skip 'user namespaces are closed'
    compile locks sampling/locks.c -pthread
    profile -S --wall unshare -Urpf ./locks
    assert_locks
}

@test "without --wall, locks are unknown" {
    compile locks sampling/locks.c -pthread
    profile -S ./locks
    assert_json 'has("locks") and .locks == null'
}

# Code that needs its frame pointer is stopped once in each wait.
@test "a wait that ends during its stop does not get the time of the next" {
    compile brief sampling/brief_waits.c -O0
    profile -q -S --wall -F 4000 ./brief
    assert_json "([named(\"brief\").total_ns] | add // 0) < $output + 80e6"
}
