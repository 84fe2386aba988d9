# Programs that leave a probe no room: on their stack, in their limits or in the GS register.
load ../helpers
load ../hazards

@test "a stack pointer that is no stack, and data below the red zone" {
    only_on x86_64 'no other machine can compute in its stack pointer'
    BUILDS='O2 cet' hazard no_stack
}

@test "a function in the last bytes of a stack" {
    build_hazard O2 stack_end
    for options in -q '-q --times'; do
        # shellcheck disable=SC2086
        profile_unchanged $options -- ./stack_end
        assert_equal "$output" 1
        assert_json '.counts_complete == false'
    done
}

@test "code that the planner does not see sets the GS base" {
    only_on x86_64 'the GS base'
    build_hazard O2 late_gs
    for way in same thread clear; do
        profile_unchanged -- ./late_gs "$way"
        assert_status 0
        assert_calls leaf 100000
        assert_json '.counts_complete == false'
    done
}

@test "a limit on address space that is set by the call's number" {
    build_hazard O2 tight_limits
    for way in space-bare space-syscall; do
        profile_unchanged -q -- ./tight_limits "$way"
        assert_status 0
        assert_calls leaf 10000
    done
}

needs_lock_limit() {
    (ulimit -l 8192) 2>/dev/null || skip 'the limit on locked memory is below 8 MiB'
}

@test "mlockall under a limit that leaves probes no room" {
    needs_lock_limit
    build_hazard O2 tight_limits
    for way in lock lock-bare; do
        profile_unchanged -q -- ./tight_limits "$way" 4
        assert_status 0
        assert_json '.counts_complete == false'
    done
}

# The limit on file size keeps the arena small. The allocation fits only if it is not locked.
@test "mlockall under a limit that leaves probes room" {
    needs_lock_limit
    build_hazard static tight_limits
    LIMIT_MB=2 profile_unchanged -q -- ./tight_limits lock 6
    assert_status 0
    assert_calls leaf 10000
}

@test "the heap of a program that is not PIE can grow past the reach of its stubs" {
    build_hazard static large_break
    profile_unchanged -q -- ./large_break
    assert_calls main 1
}
