# shellcheck shell=bash disable=SC2016 # jq has its own $.
# Profiles a program that splits its time in known shares, and checks them.

setup_file() {
    cd "$BATS_FILE_TMPDIR" && compile split sampling/split.c
}

setup() {
    enter_scratch
    SPLIT=$BATS_FILE_TMPDIR/split
}

# [PREFIX=TEXT] shares: the percentages of the three functions in their sum.
shares() {
    json '[("sixty", "thirty", "ten") as $name | [named($prefix + $name).total_ns] | add // 0]
        | add as $sum | map(. * 100 / $sum) | tojson' --arg prefix "${PREFIX:-}"
}

# is_precise POINTS: over the runs so far, each share has a standard error of at most a fifth of that.
is_precise() {
    jq -es --argjson points "$1" 'length as $n | transpose | all((add / $n) as $mean
        | map(pow(. - $mean; 2)) | add / ($n - 1) / $n | sqrt <= $points / 5)' shares.jsonl >/dev/null
}

# [POINTS=3] [MIN_RUNS=2] assert_split [OPTION]... PROGRAM [ARG]...
# The three functions have 60, 30 and 10 per cent of their sum. Sets RUNS, and loads their sum.
#
# A busy machine gives fewer and heavier samples, so runs are added until their mean is precise. No
# run is dropped, and how many there are does not depend on whether the mean is right.
assert_split() {
    local points=${POINTS:-3}
    rm -rf runs shares.jsonl
    mkdir runs
    for ((RUNS = 1; ; RUNS++)); do
        profile "$@"
        assert_status 0
        shares >>shares.jsonl
        mv out/cygdata.* "runs/$RUNS"
        ((RUNS < ${MIN_RUNS:-2})) || ! is_precise "$points" || break
        ((RUNS < 200)) || fail 'the shares do not settle:' "$(<shares.jsonl)"
    done
    load_profile runs/*
    shares | jq -e --argjson points "$points" '[., [60, 30, 10]] | transpose
        | all(.[0] - .[1] | fabs <= $points)' >/dev/null || fail "shares: $(shares), from" "$(<shares.jsonl)"
}

# assert_total NAME MS: the function has that much time in each run, less what falls after its last sample.
assert_total() {
    assert_json "named(\"$1\").total_ns / 1e6 / $RUNS / $2 / ${PATIENCE:-1} | . > 0.94 and . < 1.03"
}

# Where the three functions take turns, every sample adds to the error, and two runs say little of it.
assert_mixed_split() {
    POINTS=4 MIN_RUNS=8 assert_split -S "$@" 200
}

# assert_under ROOT PERCENT: that much of all sampled time has ROOT on its stack.
assert_under() {
    assert_json "([named(\"$1\").total_ns] | add) >= $2 / 100 * ([.functions[].self_ns] | add)"
}

assert_whole_stacks() {
    assert_json '.samples > 0 and .truncated_samples <= $runs + .samples * 0.005' --argjson runs "$RUNS"
}

# split PROGRAM SCENE [OPTION]...
split() {
    assert_split "${@:3}" "$1" "$2"
    assert_whole_stacks
}
