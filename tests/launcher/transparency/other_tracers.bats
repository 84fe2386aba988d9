# A tracer inside the run gets the processes that it asks for, however it is linked.
load ../../helpers
load ../../hazards

@test "a static tracer, with and without symbols" {
    local build
    for build in static static-pie musl-static; do
        build_hazard $build debugger
        profile_unchanged -q -- ./debugger
        assert_status 0
        strip debugger
        profile_unchanged -q -- ./debugger
    done
}

@test "a tracer in a library, linked or loaded" {
    compile libdebugger.so hazards/debugger.c -shared -fPIC -Dmain=debug
    echo 'int debug(int, char **); int main(int n, char **words) { return debug(n, words); }' >linked.c
    compile linked linked.c ./libdebugger.so
    profile_unchanged -q -- ./linked
    assert_status 0

    cat >loaded.c <<'END'
#include <dlfcn.h>
int main(int n, char **words)
{
    int (*debug)(int, char **) = dlsym(dlopen("./libdebugger.so", RTLD_NOW), "debug");
    return debug(n, words);
}
END
    compile loaded loaded.c
    profile_unchanged -q -- ./loaded
    assert_status 0
}

@test "a tracer that makes the system call by its number" {
    printf '%s\n' '#include <sys/ptrace.h>' '#define ptrace(...) syscall(SYS_ptrace, __VA_ARGS__)' >bare.h
    build_hazard O2 debugger -include bare.h
    profile_unchanged -q -- ./debugger
    assert_status 0
}

@test "a tracer that is written in Go" {
    compile debugger hazards/debugger.go
    profile_unchanged -q -- ./debugger
    assert_equal "$output" 5
    compile debugger hazards/debugger.go -ldflags=-s
    profile_unchanged -q -- ./debugger
}

@test "a tracer in a container that refuses unknown system calls" {
    build_hazard O2 debugger
    build_hazard O2 known_calls_only
    run -0 bounded ./known_calls_only cyglaunch -q -o out ./debugger
}
