#!/usr/bin/env bats
# Programs built with -finstrument-functions, -pg, -mfentry or -fpatchable-function-entry.
# shellcheck disable=SC2154,SC2086 # bats sets stderr; flags are split on purpose.

load ../../helpers
load ../../hazards

HOOKS=-finstrument-functions

assert_hooked_calls() {
    assert_json '.lost_events == 0'
    assert_equal "$(counts_and_arcs | grep -e '->')" "$(
        LC_ALL=C sort <<'END'
- -> main 1
main -> outer 10
main -> cloned 10
main -> plain 10
main -> wide 10
main -> after_wide 10
main -> jumper 10
main -> compare 1
main -> fib 1
fib -> fib 1972
outer -> inner 40
plain -> outer 10
plain -> leaf 10
after_wide -> plain_tail_call 10
after_wide -> leaf 10
plain_tail_call -> leaf 10
jumper -> start_dive 10
jumper -> leaf 10
start_dive -> dive 10
dive -> dive 30
END
    )"
}

@test "hooks show inlined calls, and every other function is counted once" {
    for flags in -O0 -O2 -Os "-O3 $PROTECT_BRANCHES" '-fno-pie -no-pie' '-fPIC -fno-plt'; do
        # On arm64, that calls the hooks through a register.
        [[ $MACHINE == x86_64 || $flags != *no-plt ]] || continue
        for compiler in gcc clang; do
            echo "$compiler $flags"
            COMPILER=$compiler compile calls instrumented/calls.c $HOOKS $flags
            profile_unchanged -- ./calls
            assert_hooked_calls
        done
    done
}

@test "hooks give the same calls with --times and with breakpoints" {
    compile calls instrumented/calls.c $HOOKS
    profile_unchanged --breakpoints=all -- ./calls
    assert_hooked_calls
    profile_unchanged --times -- ./calls
    assert_hooked_calls
    assert_json '[named("outer", "inner").total_ns] | .[0] >= .[1]'
}

@test "a stripped program has the same count of calls" {
    compile calls instrumented/calls.c $HOOKS
    profile ./calls
    # With no name, plain cannot be told from a clone, which would be counted twice.
    local counts='[.functions[] | select(.calls > 0 and .name != "plain") | [.address, .calls]] | sort'
    local expected
    expected=$(json "$counts")
    strip calls
    profile_unchanged -- ./calls
    # On arm64 the C runtime's five start-up functions have unwind tables, and so are found too.
    assert_json "($counts) as \$found | \$expected - \$found == [] and
        [(\$found - \$expected)[][1]] == $(by_machine '[]' '[1, 1, 1, 1, 1]')" --argjson expected "$expected"
}

@test "a program's own hooks still run, and are not counted" {
    compile hook.o instrumented/reference_hook.c -c -O0
    compile libhook.so instrumented/reference_hook.c -shared -fPIC -O0
    for hook in hook.o "$PWD/libhook.so"; do
        compile calls instrumented/calls.c $HOOKS "$hook"
        profile_unchanged -q -- ./calls
        assert_hooked_calls
        assert_equal "$(grep -c '^+' <<<"$stderr")" 2155 'entries that the hook saw'
    done
}

# The hook prints run-time addresses, which are link-time ones too where there is no PIE.
@test "the cyglog has the very events that a hook prints" {
    compile hook.o instrumented/reference_hook.c -c
    for compiler in g++ clang++; do
        COMPILER=$compiler compile containers instrumented/containers.cc $HOOKS -g0 \
            -fno-pie -no-pie hook.o
        rm -rf out
        bounded cyglaunch -q -o out ./containers 2>expected >/dev/null
        (($(wc -l <expected) > 10000))
        cygreport --format cyglog out/cygdata.* | diff - expected | head >differences
        assert_equal "$(<differences)" '' "the differences with $compiler"
        load_profile
        assert_json 'any(.functions[]; .calls > 0 and (.name | test("basic_string.*::c_str")))'
    done
}

@test "exceptions leave no frame behind, with or without exit hooks" {
    for build in 'g++ -O2' 'g++ -O0' 'clang++ -O2' 'clang++ -O0'; do
        local compiler=${build% *} flags=${build#* }
        COMPILER=$compiler compile exceptions instrumented/exceptions.cc $HOOKS $flags
        profile_unchanged -- ./exceptions
        assert_arc main catcher 10
        assert_arc main after 10
        assert_arc thrower thrower 60
        assert_arc catcher after 10
        assert_arc guarded after 10
        assert_arc main guarded 10
        assert_arc main relay 10
        assert_arc relay thrower 30
    done
}

@test "instrumented and plain objects and libraries mix" {
    for kind in '-c' '-shared'; do
        for instrumented in part whole; do
            local part='' whole=''
            declare "$instrumented=$HOOKS"
            compile part instrumented/part.c $kind -fPIC $part
            compile whole instrumented/whole.c $whole ./part
            profile_unchanged -- ./whole
            assert_arc main part_called 7
            assert_arc part_called called_back 7
            assert_calls part_called 7
            assert_calls called_back 7
            assert_calls "${instrumented}_inlined" 7
        done
    done
}

@test "-f and -x choose among hooked functions" {
    compile calls instrumented/calls.c $HOOKS
    profile -x outer -x dive ./calls
    assert_arc main inner 20
    assert_arc plain inner 20
    assert_json '[named("outer", "dive") | .calls // empty] == []'
    profile -f inner -f fib ./calls
    assert_equal "$(counts_and_arcs | xargs)" '- -> fib 1 - -> inner 40 fib -> fib 1972 fib 1973 inner 40'
}

@test "a static program is counted by its own hooks, or by probes if it has libc's" {
    compile hook.o instrumented/reference_hook.c -c
    compile calls instrumented/calls.c $HOOKS -static hook.o
    profile_unchanged -q -- ./calls
    assert_arc outer inner 40
    compile calls instrumented/calls.c $HOOKS -static
    profile_unchanged -- ./calls
    assert_calls leaf 40
    assert_arc dive dive 30
    assert_json '[.functions[] | select(.calls and (.name | test("cyg_profile")))] == []'
}

@test "hooks are counted in threads and fork children" {
    compile busy instrumented/busy.c $HOOKS
    profile_unchanged -- ./busy 500000 parallel
    assert_arc work middle 1500000
    assert_arc middle leaf 3000000
    assert_arc main work 2
    assert_arc - work 1
}

@test "hooks are followed through signal handlers, long jumps and fibers" {
    local BUILDS=O2 FLAGS=$HOOKS HAZARD_MODES=default
    hazard signal_storm
    hazard long_jumps
    hazard fibers swapcontext
}

@test "attaching finds the instrumented calls in progress" {
    compile busy instrumented/busy.c $HOOKS
    exec_bounded ./busy 100000000000 &
    local runner=$! pid
    wait_until pgrep -P $runner -x busy
    pid=$(pgrep -P $runner)
    profile -p "$pid" -d 100ms
    kill "$pid"
    assert_json '(named("middle").calls > 0) and .lost_events == 0'
    assert_equal "$(arc_calls work middle)" "$(calls_of middle)"
    assert_equal "$(arc_calls middle leaf)" "$(calls_of leaf)"
}

@test "-pg, -mfentry and patchable entries count exactly" {
    for flags in -pg '-pg -mfentry' '-pg -mfentry -fno-pie -no-pie' '-pg -static' \
        -fpatchable-function-entry=5 -fpatchable-function-entry=7,5 \
        "-fpatchable-function-entry=2,1 $PROTECT_BRANCHES"; do
        [[ $MACHINE == x86_64 || $flags != *fentry* ]] || continue
        for compiler in gcc clang; do
            echo "$compiler $flags"
            COMPILER=$compiler compile busy instrumented/busy.c $flags
            profile_unchanged -- ./busy 100000
            assert_arc main work 1
            assert_arc work middle 100000
            assert_arc middle leaf 200000
        done
    done
}

@test "a -pg program still writes its gmon.out, with its own counts and samples" {
    for flags in -pg '-pg -mfentry'; do
        [[ $MACHINE == x86_64 || $flags != *fentry* ]] || continue
        compile busy instrumented/busy.c $flags
        rm -f gmon.out
        profile ./busy 8000000
        assert_status 0
        assert_calls leaf 16000000
        gprof -b -p busy gmon.out >flat
        assert_equal "$(awk '$NF == "leaf" || $NF == "middle" {print $NF, $4}' flat | sort | xargs)" \
            'leaf 16000000 middle 8000000'
        awk '$1 + 0 > 0 {found = 1} END {exit !found}' flat
    done
}

@test "a program that writes cyglog.PID itself keeps it" {
    compile own_log instrumented/own_log.c
    run --separate-stderr -0 bounded cyglaunch ./own_log
    local pid=$output
    assert_equal "$(cat "cyglog.$pid")" '+ 0 0x1 0x2'
    assert_equal "$(echo cyg*)" "cygdata.$pid.1 cyglog.$pid cyglog.$pid.1 cygreport.$pid.1.txt"
    assert_contains "$(cyg-resolve own_log "cyglog.$pid.1")" 'main()'
}
