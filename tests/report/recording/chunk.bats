#!/usr/bin/env bats
# The versions of the recording's format.

load ../../helpers

@test "a recording of format version 2 still opens, with no binary or source at hand" {
    local fixture=$ROOT/tests/fixtures/version-2.cygdata
    load_profile "$fixture"
    assert_json '[.partial, .calls, .samples, .wall_ns] == [false, 341, 133, 175309184]'
    assert_arc second second_step 38
    assert_contains "$(bounded cygreport --format trace "$fixture")" '... last 3 lines, 61 more times'
}
