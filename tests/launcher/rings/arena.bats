# The arena has a ring for every thread.
load ../../helpers
load ../../hazards

@test "over eight thousand threads at once lose no call" {
    build_hazard O2 crowd
    bounded ./crowd 8200 2>/dev/null || skip 'the limits here do not allow so many threads'
    profile -q -F 0 ./crowd 8200
    assert_status 0
    assert_as_stated
    assert_json '.counts_complete and .lost_events == 0'
}
