# The hazards try the limits that a C program sets for itself. These are the other ways and limits.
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

@test "a limit on address space that a parent lowers, or that no probe sees" {
    compile lowered_limit lowered_limit.c
    local scene
    for scene in child unseen; do
        profile_unchanged -q -F 0 -- ./lowered_limit $scene
        assert_status 0
        assert_calls leaf 1
    done
}

@test "a limit on address space that Go lowers" {
    compile lowered_limit lowered_limit.go -ldflags=-s
    profile_unchanged -q -- ./lowered_limit
    assert_status 0
    assert_calls syscall.Setrlimit 1
}
