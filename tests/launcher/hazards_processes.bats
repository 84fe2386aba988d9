# Threads, children, abrupt ends and unusual executables.
# shellcheck disable=SC2154 # bats sets stderr.
load ../helpers
load ../hazards

@test "fork, vfork, posix_spawn, exec from a thread and scripts" {
    hazard children
}

@test "a call that has returned before an exec is not unfinished" {
    build_hazard O2 children
    profile -q -F 0 ./children
    assert_lacks 'leaf (unfinished)' bounded cygreport --format trace out/cygdata.*
}

@test "a clone that shares its parent's memory and thread pointer" {
    if [[ $MACHINE == x86_64 ]]; then
        hazard shared_memory
        profile_unchanged --no-children -- ./shared_memory
        assert_arc by_clone leaf 100000
        return
    fi

    # Stubs cannot tell the two apart here, so neither is counted while both are there.
    build_hazard O2 shared_memory
    profile_unchanged -- ./shared_memory
    assert_json '.counts_complete == false and (.incomplete_because[0] | test("thread pointer"))'
    assert_arc main by_clone 1
    assert_calls clone_main 0
    assert_json '.lost_events == 0'
    assert_equal "$(arc_calls by_clone leaf)" "$(calls_of leaf)"
    (($(calls_of leaf) <= 100000))
}

@test "--no-children counts the first process alone" {
    build_hazard O2 children
    profile_unchanged --no-children -- ./children
    assert_calls main 1
    assert_calls by_fork 1
    assert_calls in_child 0
    assert_arc by_vfork leaf 1
}

release_daemon() {
    touch release
    wait_until test -e verdict
    assert_equal "$(cat verdict)" $'TracerPid:\t0'
    rm release verdict
}

@test "a daemon that outlives the program is let go unharmed" {
    build_hazard O2 daemon
    for options in -q --times --breakpoints=all; do
        bounded cyglaunch -o "out$options" "$options" ./daemon >/dev/null 2>stated ||
            fail "$options: status $?" "$(cat stated)"
        release_daemon
        load_profile "out$options"/cygdata.*
        stderr=$(cat stated) assert_as_stated
    done
}

@test "--wait-all counts a daemon to its end, and keeps the program's status" {
    OPTIONS=--wait-all hazard daemon counted
}

@test "a parent that is killed as it forks" {
    BUILDS=O2 hazard killed_parent
}

@test "a leader that exits before its threads" {
    STATUS=4 hazard leader_exits
}

@test "thousands of short threads, and hundreds of busy ones" {
    hazard many_threads
}

@test "descriptors, folder, environment, masks, limits and affinity are the program's own" {
    hazard surroundings
}

@test "a program that limits its address space, or locks its memory" {
    BUILDS='O2 static' hazard memory_limits setrlimit mlockall
}

@test "death by SIGKILL" {
    STATUS=137 hazard sudden_death kill
}

@test "death by SIGSEGV" {
    STATUS=139 hazard sudden_death fault
}

@test "death by _exit" {
    STATUS=3 hazard sudden_death exit
}

@test "AddressSanitizer, whose leak check passes" {
    BUILDS='O2 lld' FLAGS=-fsanitize=address hazard ordinary
}

leak_was_found() {
    assert_contains "$stderr" '1234 byte(s) leaked'
}

@test "LeakSanitizer finds a leak" {
    BUILDS='O2 lld' FLAGS=-fsanitize=leak STATUS=23 THEN=leak_was_found hazard ordinary leak
}

@test "LeakSanitizer works with no probes and no symbols" {
    build_hazard lld ordinary -fsanitize=address -s
    profile_unchanged -S -- ./ordinary leak
    leak_was_found
    build_hazard O2 ordinary -fsanitize=address
    profile_unchanged --paused -- ./ordinary leak
    leak_was_found
}

@test "a program that traces its own children" {
    BUILDS=$DYNAMIC_BUILDS hazard debugger
}

@test "ThreadSanitizer" {
    BUILDS=O2 FLAGS=-fsanitize=thread hazard ordinary
}

@test "static PIE and musl" {
    BUILDS='static-pie musl musl-static' hazard ordinary
}

@test "a 32-bit child" {
    compile_narrow i386
    BUILDS=O2 hazard ordinary ./i386
    [[ $MACHINE == x86_64 ]] || return 0 # No other has a 32-bit C library at hand.
    gcc -m32 -w -pthread -D_GNU_SOURCE -o transfers32 "$HAZARDS/transfers.c"
    profile_unchanged -- ./ordinary ./transfers32
    assert_contains "$output" 'child: 0'
    assert_contains "$stderr" 'transfers32 was not profiled'
}

@test "a system library that sets the GS base leaves its process to the samples" {
    only_on x86_64 'the GS base'
    unshare -rm mount -t tmpfs none /usr/local/lib 2>/dev/null || skip 'cannot mount in a user namespace'
    mkdir lib
    gcc -shared -fPIC -o lib/libsegment.so -x c - <<<'int arch_prctl(int, void *);
        int move(void) { static char block[8]; return arch_prctl(0x1001, block); }'
    gcc -o app -x c - -x none -Llib -lsegment -Wl,-rpath,/usr/local/lib <<<'int move(void);
        int after(void) { return 7; } int main(void) { return move() + after(); }'
    run -7 bounded unshare -rm sh -c 'mount --bind lib /usr/local/lib && exec cyglaunch -o out ./app'
    assert_contains "$(xargs <<<"$output")" 'libsegment.so uses the segment register'
}

@test "a program that uses the GS base" {
    only_on x86_64 'the GS base'
    BUILDS='O2 static' hazard own_gs
}
