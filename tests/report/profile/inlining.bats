# Inlined functions as frames.
load ../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile inlined inlined.rs
    bounded cyglaunch -o out ./inlined >/dev/null 2>summary
}

setup() {
    enter_scratch
    cp -r "$BATS_FILE_TMPDIR/out" .
}

@test "the summary names the hot inlined function of a Rust release build" {
    assert_contains "$(xargs -0 <"$BATS_FILE_TMPDIR/summary" | tr '\n' ' ')" \
        'of inlined::run is in inlined code: inlined::churn'
}

@test "an inlined function has sampled time and no count" {
    load_profile
    assert_json '[named("inlined::churn")] == []'
    load_profile --inline out
    assert_json 'named("inlined::churn") as $f
        | $f.inlined and $f.calls == null and $f.total_ns > 0.7 * named("inlined::run").total_ns'
}

# sums OPTION...: all in the reports of out/ that inlined frames must leave as it is.
sums() {
    load_profile "$@" out
    json '([.functions[].self_ns] | add), .samples, .calls, .threads, (.heap | del(.sites)),
        ([.functions[] | select(.inlined | not) | [.symbol, .address, .calls, .total_ns]] | sort)'
    bounded cygreport --format folded "$@" out | awk '{ sum += $NF } END { print sum }'
}

@test "sums, totals, counts and the heap are the same with and without --inline" {
    local mode
    for mode in --heap --times -S; do
        profile $mode "$BATS_FILE_TMPDIR/inlined"
        assert_equal "$(sums --inline)" "$(sums --no-inline)"
        assert_equal "$(sums --inline --inside inlined::run)" "$(sums --inside inlined::run)"
        load_profile --inline out
        assert_json 'any(.functions[]; .inlined)'
        [[ $mode != --heap ]] || assert_json '.heap.allocations > 0'
    done
}

@test "--inside takes a function that ran only inlined" {
    load_profile --inline out
    local total
    total=$(json 'named("inlined::churn").total_ns')
    load_profile --inside inlined::churn out
    assert_equal "$(json '[.functions[].self_ns] | add')" "$total"
    assert_json '.counts_complete == false'
}

@test "the tree has inlined frames unless told not to, and --focus finds one in any report" {
    assert_contains "$(bounded cygreport --format tree out)" 'inlined::churn (inlined)'
    assert_lacks churn bounded cygreport --format tree --no-inline out
    assert_contains "$(bounded cygreport --format flat --focus inlined::churn out)" '(inlined)'
    assert_refused 2 'only where it was inlined' cygreport --format trace --focus inlined::churn out
    assert_refused 2 '--inline needs' cygreport --format trace --inline out
}

@test "--reverse with --focus shows a function's callers, and --focus repeats" {
    run -0 bounded cygreport --reverse --focus inlined::churn out
    assert_equal "$(grep -oE '^ *100(\.0)?%.*inlined::[a-z]+' <<<"$output" | sed 's/.*:://' | xargs)" \
        'churn run main'
    run -0 bounded cygreport --reverse --weight calls --focus inlined::run out
    assert_equal "$(grep -m 1 -E '%.* inlined::run' <<<"$output" | awk '{print $2}')" 1
    load_profile --focus inlined::run --focus inlined::main out
    assert_equal "$(json '[.functions[].name] | sort | join(" ")')" 'inlined::main inlined::run'
}
