# A tracer inside the run gets the processes that it asks for, however it is linked.
load ../../helpers
load ../../hazards

# assert_few_stops LINES: each line of $output is far from the 200 of a stop at each entry and exit.
assert_few_stops() {
    assert_status 0
    assert_equal "$(awk '$1 < 20' <<<"$output" | wc -l)" "$1" "stops in 100 calls: $output"
}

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

    cat >loaded.c <<'END'
#include <dlfcn.h>
int main(int n, char **words)
{
    int (*debug)(int, char **) = dlsym(dlopen("./libdebugger.so", RTLD_NOW), "debug");
    return debug(n, words);
}
END
    compile loaded loaded.c

    local program option
    for program in ./linked ./loaded; do
        for option in -q -S --paused; do
            profile_unchanged -q $option -- $program
            assert_status 0
        done
    done
}

@test "a library that can trace costs stops only with no probes and after a fork" {
    compile libdebugger.so hazards/debugger.c -shared -fPIC -Dmain=debug
    compile linked calls/stop_count.c -Wl,--no-as-needed ./libdebugger.so
    profile -q ./linked forked
    assert_few_stops 1
    profile -q -S ./linked plain
    assert_few_stops 1
    compile plain calls/stop_count.c
    profile -q -S ./plain forked
    assert_few_stops 1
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

@test "a tracer does not stop at its other system calls" {
    compile tracer calls/stop_count.c -DTRACER
    profile -q ./tracer plain
    assert_few_stops 1
    profile -q ./tracer tracing
    assert_few_stops 2
    assert_calls look_at_child 5000
    profile -q -f main ./tracer tracing
    assert_few_stops 2
    compile tracer calls/stop_count.c -DTRACER -static -s
    profile -q ./tracer plain
    assert_few_stops 1
}

@test "nor does a program with a leak checker, linked either way" {
    local compiler
    for compiler in gcc clang; do
        COMPILER=$compiler compile checked calls/stop_count.c -fsanitize=address -s
        profile -q ./checked plain
        assert_few_stops 1
    done
}

@test "nor does a tracer that is written in Go" {
    compile debugger hazards/debugger.go
    profile -q ./debugger count
    assert_equal "${lines[1]}" 5
    assert_few_stops 2
}

@test "a tracer that is cloned untraced" {
    compile tracer calls/stop_count.c -DTRACER
    profile_unchanged -q -- ./tracer self
    assert_status 0
}

@test "a tracer in a process that has no probes" {
    build_hazard O2 debugger
    local option
    for option in -S --paused --no-children; do
        profile_unchanged -q $option -- ./debugger
        assert_status 0
    done
}

@test "strace and gdb" {
    compile program calls/stop_count.c
    profile -q strace -f -o calls -e trace=getppid ./program plain 7
    assert_status 0
    assert_equal "$(grep -c getppid calls)" 7
    profile -q -f main gdb -nx -batch -ex 'break plain_call' -ex run -ex backtrace --args ./program plain
    assert_status 0
    assert_contains "$output" 'Breakpoint 1, plain_call'
}
