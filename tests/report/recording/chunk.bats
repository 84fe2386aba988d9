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

@test "a recording of format version 1 does not pass for one with no crash" {
    assert_refused 2 'does not say how a process crashed' cygreport --format crash "$ROOT/tests/fixtures/version-1.cygdata"
}
