# Programs that leave a probe no room: on their stack, in their limits or in the GS register.
load helpers
load hazards

@test "a stack pointer that is no stack, and data below the red zone" {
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
    build_hazard O2 late_gs
    for way in same thread clear; do
        profile_unchanged -- ./late_gs "$way"
        assert_status 0
        assert_calls leaf 100000
        assert_json '.counts_complete == false'
    done
}
