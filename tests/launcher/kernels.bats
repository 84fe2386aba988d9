# Kernels, settings and limits that differ from the usual ones.
# shellcheck disable=SC2154 # bats sets stderr.
load ../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile other_kernel.so systems/other_kernel.c -shared -fPIC -ldl
    compile libfirst.so hazards/library.c -shared -fPIC
}

# An ordinary user can enter this folder.
setup() {
    open_folder=$(mktemp -d)
    chmod 777 "$open_folder"
    cd "$open_folder" || return
    cp "$BUILD/cyglaunch" "$BATS_FILE_TMPDIR"/*.so .
    as_user=()
    ((EUID != 0)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
}

teardown() {
    rm -rf "$open_folder"
}

# [WRAPPER=COMMAND] on_other_kernel SETTING ARGUMENT...: as profile. See other_kernel.c.
on_other_kernel() {
    rm -rf out
    run --separate-stderr bounded "${as_user[@]}" ${WRAPPER:+"$WRAPPER"} \
        env LD_PRELOAD=./other_kernel.so "$1" ./cyglaunch -o out "${@:2}"
    load_profile
}

@test "more processes than descriptors are all counted" {
    compile tree systems/fork_tree.c -ldl
    ulimit -n 64
    profile ./tree
    assert_equal "$status $output" '0 status 0'
    assert_calls grow 511
    assert_calls first_constructor 256
    assert_calls on_signal 256
    assert_json .counts_complete
}

@test "code is written and restored after the first thread has exited" {
    compile program systems/first_thread_exits.c -rdynamic -ldl
    on_other_kernel FORCE_PTRACE=1 ./program
    assert_equal "$output" 'restored 2'
    assert_calls first_work 10
}

@test "probes that cannot be taken out are reported, and do no harm" {
    compile program systems/first_thread_exits.c -rdynamic -ldl
    on_other_kernel FORCE_PTRACE=1 ./program undumpable
    assert_equal "$output" 'patched 2'
    assert_contains "$(xargs -0 <<<"$stderr" | tr '\n' ' ')" 'could not be taken out'
}

@test "without schedstat, threads that share a core are charged only their CPU time" {
    compile split sampling/split.c
    for files in /schedstat/ /schedstat/sched/; do
        on_other_kernel MISSING_FILES=$files -S taskset -c 0 ./split threads
        assert_status 0
        assert_json 'named("busy_thread").total_ns | . > 1200e6 and . < 1700e6'
    done
}

@test "/proc of another pid namespace is refused before anything runs" {
    unshare -Urpf true || skip 'no user namespaces'
    assert_refused 125 'another pid namespace' unshare -Urpf ./cyglaunch touch ran
    assert_refused 125 'another pid namespace' unshare -Urpf sh -c './cyglaunch -p $$'
    [[ ! -e ran ]]
    bounded unshare -Urpf --mount-proc ./cyglaunch -q touch ran
}

@test "a program that forbids the counter survives --times" {
    only_on x86_64 'no other machine lets it'
    compile forbid systems/forbid_counter.c
    for way in prctl strict; do
        profile_unchanged -- ./forbid $way
        assert_json .counts_complete
        profile_unchanged --times -- ./forbid $way
        assert_equal "$status $output" '3 done'
        assert_json '(.counts_complete | not) and named("leaf").calls >= 100000'
        assert_contains "$stderr" forbade
    done
}

@test "--times is refused where the kernel does not trust the counter" {
    unshare -Urm true || skip 'no user namespaces'
    echo 'hpet acpi_pm' >sources
    local hide='mount --bind sources /sys/devices/system/clocksource/clocksource0/available_clocksource'
    assert_refused 125 'steady processor counter' unshare -Urm sh -c "$hide && ./cyglaunch --times true"
    bounded unshare -Urm sh -c "$hide && ./cyglaunch -q true"
}
