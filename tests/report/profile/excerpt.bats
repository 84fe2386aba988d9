#!/usr/bin/env bats
# cygreport --from, --to and --inside, on a program that knows when its phases were.
# shellcheck disable=SC2154 # bats sets status, output and stderr.

load ../../helpers

record() {
    local name=$1
    shift
    bounded cyglaunch -q -o "$name" "$@" ./phases 150 2000 >"$name.phases"
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile phases phases.c
    record plain
    record timed --times
    record wall --wall -S
    record unsampled -F 0
}

# use NAME: sets $recording and $phases.
use() {
    recording=$(echo "$BATS_FILE_TMPDIR/$1"/cygdata.*)
    phases=$BATS_FILE_TMPDIR/$1.phases
    load_profile "$recording"
    started=$(json .started_unix_us)
}

# phase NAME FIELD
phase() {
    jq --arg name "$1" "select(.name == \$name) | .$2" "$phases"
}

# moment PHASE began|ended [MICROSECONDS_LATER]: as a time into the run.
moment() {
    echo "$(($(phase "$1" "$2") - started + ${3:-0}))us"
}

# load_second [OPTION]...: the window from the middle of one pause to the middle of the next.
load_second() {
    load_profile --from "$(moment first ended 75000)" --to "$(moment second ended 75000)" "$@" "$recording"
}

@test "a window has the calls and the samples of its phase, and no others" {
    for name in plain timed unsampled; do
        use "$name"
        load_second
        assert_calls second_step "$(phase second steps)"
        assert_arc second_step shared_work "$(phase second steps)"
        assert_equal "$(calls_of first_step) $(calls_of third_step) $(calls_of main)" '0 0 0' "$name"
        assert_json '[named("first"), named("third")] == []'
        [[ $name == unsampled ]] || assert_json 'named("second") | .total_samples > 0'
    done
}

@test "without timestamps the edges are bounds, which hold" {
    use plain
    local steps earliest latest
    steps=$(phase second steps)
    load_profile --from "$(moment second began 40000)" --to "$(moment second began 80000)" "$recording"
    assert_json '.window | .exact == false and .earliest_ns <= .from_ns and .latest_ns >= .to_ns'
    assert_contains "$(json '.notes[]')" 'Its edges are only bounds, since calls have no timestamps'
    read -r earliest latest <<<"$(json '"\(.window.earliest_ns) \(.window.latest_ns)"')"
    local within
    within=$(calls_of second_step)
    load_profile --to "${earliest}ns" "$recording"
    local before
    before=$(calls_of second_step)
    load_profile --from "$((latest + 1))ns" "$recording"
    assert_equal "$((before + within + $(calls_of second_step)))" "$steps" 'the calls of three parts'
    run --separate-stderr -0 bounded cygreport --format trace --from "$(moment second began 40000)" \
        --to "$(moment second began 80000)" "$recording"
    assert_contains "$stderr" 'only bounds'
    assert_contains "$output" 'second (begun earlier'
}

@test "with timestamps, windows are exact and add up to the whole run" {
    use timed
    local figures='[.calls, .samples, (named("shared_work") | .calls, .self_ns)]' whole cut
    whole=$(json "$figures" -c)
    cut=$(moment second began 60000)
    load_profile --to "$cut" "$recording"
    assert_json '.window.exact and (named("second_step") | .calls > 0 and .p50_ns > 0)'
    local early
    early=$(json "$figures" -c)
    load_profile --from "$cut" "$recording"
    assert_json "[$early, $figures, $whole] | transpose | map(.[0] + .[1] - .[2] | fabs)
        | .[:3] == [0, 0, 0] and .[3] < 5000"
}

@test "with timestamps, the run's clock is real time, though the probes' cost is left out" {
    use timed
    load_profile --from "$(moment third began -200)" --to "$(moment third ended 200)" "$recording"
    assert_calls third_step "$(phase third steps)"
    load_profile --from "$(moment third ended 200)" "$recording"
    assert_calls third_step 0
}

@test "a wait is cut to the window" {
    use wall
    load_profile --from "$(moment first ended 60000)" --to "$(moment first ended 90000)" "$recording"
    assert_json '.window.exact and ([named("first"), named("second")] == [])'
    assert_json 'named("rest") | .total_ns > 0 and .total_ns <= 30000000'
}

@test "--inside keeps only what happened under the function, also within a window" {
    for name in plain timed; do
        use "$name"
        load_profile --inside second --inside 'third_*' "$recording"
        assert_calls shared_work "$(($(phase second steps) + $(phase third steps)))"
        assert_equal "$(calls_of second) $(calls_of third) $(calls_of rest)" '1 0 0'
        assert_json '[named("first"), named("first_step")] == []'
        load_second --inside shared_work
        assert_equal "$(json .calls)" "$(phase second steps)"
    done
    assert_equal "$(bounded cygreport --format folded --weight calls --inside third "$recording" 2>/dev/null | sort)" \
        "$(printf '%s\n' 'third 1' third\;third_step{,\;shared_work}" $(phase third steps)" | sort)"
}

@test "every format takes a window and --inside" {
    use timed
    local formats
    formats=$(cygreport --help | sed -n '/^Formats:/,/^$/s/^  \([a-z]*\) .*/\1/p' | grep -vx 'heap\|values\|unused\|lcov')
    [[ $formats == *chrome* ]]
    for format in $formats; do
        for part in "--from $(moment first ended 75000) --to $(moment second ended)" '--inside second'; do
            # shellcheck disable=SC2086 # It holds options and their values.
            run --separate-stderr -0 bounded cygreport --format "$format" $part -o report "$recording"
            [[ -s report ]] || fail "$format $part wrote nothing"
            [[ $format == histogram ]] || ! grep -aq 'first_step\|third_step' report || fail "$format $part shows another phase"
        done
    done
}

@test "a window does not read the events before it" {
    use timed
    cp "$recording" damaged
    local offset=12 kind size from starts=()
    while read -r kind _ size < <(od -An -tu4 -j "$offset" -N 12 damaged) && [[ $size ]]; do
        if ((kind % 2 == 0)); then
            ((${#starts[@]})) || printf damage | dd of=damaged bs=1 conv=notrunc status=none seek=$((offset + 40))
            starts+=($(($(od -An -tu8 -j $((offset + 16)) -N 8 damaged))))
        fi
        offset=$((offset + 40 + size))
    done
    run -2 bounded cygreport --format trace damaged
    from=$((starts[1] + 1))ns
    load_profile --from "$from" "$recording"
    local expected
    expected=$(counts_and_arcs)
    [[ $expected ]]
    load_profile --from "$from" damaged
    assert_equal "$(counts_and_arcs)" "$expected"
}

@test "format 1 serves --inside, and says that it cannot serve a window" {
    local fixture=$ROOT/tests/fixtures/version-1.cygdata
    assert_refused 2 'has format version 1, which does not say when' cygreport --from 1ms "$fixture"
    load_profile --inside round_of_work "$fixture"
    assert_arc round_of_work leaf 5000
    assert_calls main 0
}

@test "format 2 keeps the times of its calls and samples" {
    load_profile --from 80ms --to 120ms "$ROOT/tests/fixtures/version-2.cygdata"
    assert_json '[.calls, .samples] == [74, 40]'
}

@test "a part that cannot be is refused" {
    use plain
    assert_refused 2 'is past the end of the run' cygreport --from 1h "$recording"
    assert_refused 2 '--to must be later than --from' cygreport --from 2s --to 1s "$recording"
    assert_refused 2 "'soon' is not a time" cygreport --from soon "$recording"
    assert_refused 2 "no function that ran matches 'fourth'" cygreport --inside fourth "$recording"
}
