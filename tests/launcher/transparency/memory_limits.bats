# The hazards try the limits that matter to probes. Other limits must cost nothing.
load ../../helpers

@test "reading or setting another limit makes no stop" {
    local linking
    for linking in -pie -static; do
        compile stop_count calls/stop_count.c $linking
        profile -q ./stop_count limits
        assert_status 0
        ((output < 20)) || fail "with $linking, $output stops in 100 rounds"
    done
}
