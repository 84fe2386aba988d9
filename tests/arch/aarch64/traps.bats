# What only arm64 has, and misleads tracers.
load ../../helpers
load ../../hazards
load ../../attach

TRAPS=$PROGRAMS/aarch64

check_modes() {
    for mode in ${HAZARD_MODES:-default times counts breakpoints}; do
        echo "$*: mode $mode"
        check_hazard "$mode" "$@"
    done
}

@test "no probe comes between an exclusive load and its store" {
    compile exclusive aarch64/exclusive.c "$TRAPS/exclusive.S"
    check_modes ./exclusive
}

@test "enforced branch targets and signed return addresses" {
    for protection in standard bti+pac-ret+leaf+b-key; do
        compile libguarded.so aarch64/guarded_library.c -shared -fPIC -nostdlib "-mbranch-protection=$protection"
        compile guarded aarch64/guarded.c -L. -lguarded "-Wl,-rpath,$PWD"
        check_modes ./guarded
    done
}

@test "the veneers of either linker, across a gap beyond a branch's reach" {
    compile far_apart aarch64/far_apart.c -Wl,--section-start=.far=0x10000000
    check_modes ./far_apart
    compile far_apart aarch64/far_apart.c -Wl,--section-start=.far=0x10000000 -static
    LIBC_PROBED=true HAZARD_MODES=default check_modes ./far_apart
    COMPILER=clang compile far_apart aarch64/far_apart.c -Wl,--section-start=.far=0x10000000 -fuse-ld=lld
    check_modes ./far_apart
}

@test "text that is larger than one group of stubs serves, or than a branch reaches" {
    for megabytes in 40 150; do
        compile far_apart aarch64/far_apart.c "-DFILLER=$megabytes"
        check_modes ./far_apart
    done
}

@test "a signal after an epilogue that the unwind table does not tell of" {
    compile untold aarch64/untold_epilogue.c "$TRAPS/untold_epilogue.S"
    check_modes ./untold
}

@test "a thread pointer that the program sets" {
    compile thread_pointer aarch64/thread_pointer.c
    check_modes ./thread_pointer
    profile_unchanged -q -- ./thread_pointer with-another-thread
    assert_json '.counts_complete == false and any(.notes[]; contains("thread pointer"))'
}

@test "scalable vectors outlive an attach and a detach" {
    grep -qw sve /proc/cpuinfo || skip 'this processor has none'
    compile vectors aarch64/scalable_vectors.c -march=armv8-a+sve
    start ./vectors
    local before
    before=$(snapshot)
    attach -q -d 50ms
    attach_until_called add_up
    detach
    assert_equal "$(snapshot)" "$before"
    finish_target
}

@test "random code keeps its registers and flags, and has its own count of each arc" {
    for seed in $(seq "${SEEDS:-4}"); do
        python3 "$TRAPS/random_code.py" "$seed" >random.S
        compile "random_$seed" aarch64/random_calls.c random.S
        check_modes "./random_$seed"
    done
}
