# Call stubs and inferred returns give what probes at every entry and exit give.
load ../../helpers
load ../../hazards
load ../../order

@test "callbacks, frames of varying size, exit, faults and fork after a return with no probe" {
    for build in O0 O2 lld; do
        build_hazard "$build" silent_returns
        for way in callbacks frames exiting signals forking; do
            assert_same_order ./silent_returns "$way"
        done
    done
}

@test "exceptions, longjmp, tail calls and shared code keep their order" {
    export HAZARD_SLOW=1
    for name in exceptions landing_pad long_jumps tail_calls shared_code entry_loops; do
        build_hazard O2 "$name"
        assert_same_order "./$name"
    done
}

@test "exceptions keep their order where the unwinder is probed too" {
    build_hazard O2 exceptions -static-libstdc++ -static-libgcc
    HAZARD_SLOW=1 assert_same_order ./exceptions
}

@test "a signal handler is nested in the calls that are open, wherever the signal lands" {
    build_hazard O2 silent_returns
    profile -q ./silent_returns timer
    assert_status 0
    handler=$(nm silent_returns | sed -nE 's/^0*(.*) . on_timer$/0x\1/p')
    # main and timer take two levels. A call that is not logged yet, or no longer, takes none.
    order_of_calls | awk -v handler="$handler" '$1 == "+" && $3 == handler { print $2 - 2 }' |
        paste - <(echo "$output") >depths
    assert_equal "$(wc -l <depths)" 400 signals
    assert_equal "$(awk '$1 != $2 && $1 != $2 - 1' depths)" '' 'levels beside true depths'
    (($(awk '$1 == $2 && $2 > 1' depths | wc -l) > 20)) || fail "$(sort depths | uniq -c)"
    assert_equal "$(calls_of leaf)" "$((2 * $(arc_calls tree middle)))" 'calls of leaf'
    assert_equal "$(arc_calls middle leaf)" "$(calls_of leaf)"
    assert_equal "$(arc_calls tree tree)" "$((14 * $(arc_calls timer tree)))"
    assert_equal "$(arc_calls timer middle)" 0
}

@test "a call that has returned before a long wait is not open during it" {
    build_hazard O2 silent_returns
    profile -q ./silent_returns waiting
    from=$(json '.wall_ns / 1e6 - 500 | floor')
    run -0 bounded cygreport --format trace --from "${from}ms" --to "$((from + 1))ms" out/cygdata.*
    assert_contains "$output" waiting
    [[ $output != *middle* ]] || fail "$output"
}

@test "an initializer that leaves through the PLT is not the caller of the next" {
    build_hazard O2 silent_returns -Wl,-z,lazy
    profile -q ./silent_returns
    assert_arc - first_initializer 1
    assert_arc - second_initializer 1
}

@test "a function that is named like one that never returns can still return" {
    compile libnamesake.so hazards/namesake.c -shared -fPIC -DLIBRARY
    build_hazard O2 namesake -L. -lnamesake "-Wl,-rpath,$PWD"
    assert_same_order ./namesake
    assert_arc main compare 1
}
