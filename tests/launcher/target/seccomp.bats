# Probes in a process that has seccomp filters.
load ../../helpers
load ../../attach

# To a command after these words, /proc looks as it did before Linux 5.9.
without_filter_count=(env LD_PRELOAD=./other_kernel.so MISSING_FIELD=Seccomp_filters)

need_to_read_filters() {
    if ((EUID)) || ! grep -q '^Seccomp:.0' /proc/self/status || ! unshare -m true; then
        skip 'only root with no filter of its own can read a filter'
    fi
    USER_PREFIX=()
}

@test "root probes a target whose own filter allows it" {
    need_to_read_filters
    compile container attach/container.c
    start_steps ./container ./container ./steps
    local before
    before=$(snapshot)
    PLAIN_SUM=$(program_sum)
    attach_in_background
    wait_until is_patched
    step
    kill -INT "$LAUNCHER"
    wait "$LAUNCHER_JOB"
    load_profile
    assert_calls leaf 1000
    assert_equal "$(snapshot)" "$before"
}

@test "root makes no call that a filter would kill for" {
    need_to_read_filters
    compile blocked attach/blocked.c
    start ./blocked filtered
    attach -d 10ms
    assert_contains "$(xargs <attach.err)" 'seccomp filter'
    finish_target
}

@test "before Linux 5.9, a program under the filter that cyglaunch has too gets its probes" {
    compile other_kernel.so systems/other_kernel.c -shared -fPIC -ldl
    compile container attach/container.c
    compile calls launch_calls.c
    bounded "${USER_PREFIX[@]}" ./container "${without_filter_count[@]}" ./cyglaunch -q -o out ./calls
    load_profile
    assert_calls inner 30

    # This one adds a filter that kills, and then calls exec.
    compile filters hazards/seccomp.c
    bounded "${USER_PREFIX[@]}" ./container "${without_filter_count[@]}" ./cyglaunch -q -o own ./filters
}

@test "so do its children, where they cannot have added a filter" {
    need_to_read_filters
    compile other_kernel.so systems/other_kernel.c -shared -fPIC -ldl
    compile container attach/container.c
    compile calls launch_calls.c
    bounded ./container setpriv --bounding-set=-sys_admin "${without_filter_count[@]}" \
        ./cyglaunch -q -o out sh -c './calls; ./calls'
    load_profile
    assert_calls inner 60
}
