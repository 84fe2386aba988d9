# What older and other C libraries do differently. `make check-libcs` runs the real ones.
load ../helpers
load ../hazards

@test "the C library is known under any file name" {
    build_hazard O2 memory_limits -Wl,-rpath,"$PWD/lib"
    mkdir lib
    cp "$(ldd memory_limits | awk '$1 == "libc.so.6" { print $3 }')" lib/libc-2.28.so
    ln -s libc-2.28.so lib/libc.so.6
    for call in setrlimit mlockall; do
        profile_unchanged -f main -- ./memory_limits $call
        assert_status 0
    done
    profile -l 'libc.so*' -f main ./memory_limits setrlimit
    [[ $stderr != *'matched nothing'* ]]
}

@test "stacks go through a stripped musl, and its unnamed code gets no neighbour's name" {
    COMPILER=musl-gcc compile split sampling/split.c
    for scene in signal kernel threads; do
        profile -S ./split $scene 100
        assert_json '.samples > 0 and .truncated_samples <= 1 + .samples * 0.02'
        [[ $scene != kernel ]] || assert_json '[named("memset")] == []'
    done
}

@test "a name in the middle of a function does not cut it short" {
    compile program systems/inner_name.c
    profile_unchanged -- ./program
    assert_arc outer leaf 1
    bounded cyglaunch --list ./program | grep 'jump *outer'
}

@test "a program with its own copy of the loader's state has its libraries probed" {
    compile libloader.so systems/loader_state.c -DLOADER -shared -fPIC
    compile libfirst.so hazards/library.c -shared -fPIC
    compile program systems/loader_state.c -fno-pie -no-pie -L. -lloader -ldl -Wl,-rpath,"$PWD"
    for copy in current stale; do
        profile_unchanged -- ./program $copy
        assert_arc main first_work 10
    done
}

@test "a program that is marked for a shadow stack has no call moved to a stub" {
    build_hazard cet tiny_functions
    profile_unchanged -- ./tiny_functions
    assert_calls call_first 1000
    build_hazard cet tiny_functions -Wl,-z,shstk
    profile_unchanged -- ./tiny_functions
    assert_calls leaf 1000
    bounded cyglaunch --list ./tiny_functions | grep 'skipped *call_first'
}
