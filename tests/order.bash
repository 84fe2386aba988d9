# shellcheck shell=bash
# Compares the order of calls and returns under the default probes with that under breakpoints, which
# log every entry and every exit.

# The cyglog of the recording in out/. A library is at another address in each run.
order_of_calls() {
    bounded cygreport --format cyglog out/cygdata.* |
        sed -E 's/0x[0-9a-f]{9}([0-9a-f]{3})\b/library+\1/g'
}

# assert_same_order PROGRAM [ARG]...
assert_same_order() {
    profile -q "$@"
    assert_json '.lost_events == 0 and .calls > 0'
    order_of_calls >default.log
    counts_and_arcs >default.arcs
    profile -q --breakpoints=all "$@"
    assert_json '.probes.jump == 0'
    order_of_calls | diff - default.log >order.diff || fail "the order of $*" "$(head -20 order.diff)"
    counts_and_arcs | diff - default.arcs
}
