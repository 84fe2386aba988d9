#!/usr/bin/env bats
# cyglaunch --keep-last, and what it and --slow keep of an attached server.
# shellcheck disable=SC2154 # bats sets status, output and stderr.

load ../../helpers
load ../../attach

# steps_in_order NAME: how many calls of the function the order has.
steps_in_order() {
    bounded cygreport --format folded --weight calls out/cygdata.* 2>/dev/null |
        awk -v name="$1" '$1 ~ "(^|;)" name "$" { sum += $2 } END { print sum + 0 }'
}

steps_of() {
    jq --arg name "$1" 'select(.name == $name) | .steps' <<<"$output"
}

@test "--keep-last keeps the order of the last calls, and the sums of all" {
    compile phases phases.c
    for times in '' --times; do
        profile $times --keep-last 450ms ./phases 200 2000
        assert_status 0
        for name in first second third; do
            assert_calls "${name}_step" "$(steps_of "$name")"
        done
        assert_json '.counts_complete and (named("first") | .total_ns > 0)'
        [[ -z $times ]] || assert_json 'named("first_step") | .p50_ns > 0'
        assert_equal "$(steps_in_order first_step) $(steps_in_order third_step)" "0 $(steps_of third)"
        assert_contains "$stderr" "The order of calls was kept only for each thread's last 450 ms."
    done
}

@test "a window is as fine as usual in the part that was kept, and has whole checkpoints elsewhere" {
    compile phases phases.c
    profile --keep-last 450ms ./phases 200 2000
    local began
    began=$(($(jq 'select(.name == "third") | .began' <<<"$output") - $(json .started_unix_us)))
    load_profile --from "$((began - 1000))us" out
    assert_equal "$(calls_of second_step) $(calls_of third_step)" "0 $(steps_of third)"
    load_profile --to 10ms out
    assert_json '.window | .exact == false and .latest_ns > 500000000'
    assert_contains "$(json '.notes[]')" 'the recording has only sums for each'
    load_profile --inside first out
    assert_json '.counts_complete == false'
}

@test "with --slow too, the early slow calls and the last calls are both there, once" {
    compile phases phases.c
    profile --keep-last 450ms --slow first=50ms --slow third=50ms ./phases 200 2000
    assert_equal "$(steps_in_order first_step) $(steps_in_order third_step)" "$(steps_of first) $(steps_of third)"
    (($(steps_in_order second_step) < $(steps_of second)))
}

@test "--keep-last keeps the last calls of a child that crashed long before the end" {
    printf '%s\n' '#include <stdlib.h>' 'void before(void) {}' 'int main(void) { before(); abort(); }' >crash.c
    compile crash crash.c -O0
    # shellcheck disable=SC2016 # The loop is the shell's.
    profile --keep-last 10ms sh -c './crash; for i in $(seq 80); do /bin/true; done'
    assert_equal "$(steps_in_order before)" 1
}

@test "an attached --slow keeps the slow request, and leaves the server as it was" {
    compile requests slow/rare_requests.c
    start ./requests 0
    local before
    before=$(snapshot)
    attach_in_background -q --slow request=30ms
    wait_until has_checkpointed_calls request
    kill -USR2 "$TARGET"
    wait_until grep -q cause target.out
    detach
    assert_equal "$(snapshot)" "$before"
    bounded cygreport --format calls out/cygdata.* >calls.json 2>/dev/null
    assert_equal "$(jq -s --argjson own "$(grep cause target.out)" '.[map(.name) | index("compute_long") + 1]
        | (.duration_ns / $own.ns - 1 | fabs) < 0.02' calls.json)" true
    load_profile
    (($(steps_in_order request) * 100 < $(calls_of request)))
    finish_target
}

@test "an attached --slow finds one KEYS among the GETs of redis-server" {
    # shellcheck disable=SC2016 # The inner shell expands $$.
    start sh -c 'echo "ready $$"; exec redis-server --port 0 --unixsocket socket --save "" --enable-debug-command yes'
    wait_until test -S socket
    bounded redis-cli -s socket debug populate 200000
    attach_in_background -q --slow call=5ms
    wait_until has_checkpointed_calls serverCron
    bounded redis-benchmark -s socket -t get -n 100000 -P 16 -c 2 -q >/dev/null
    bounded redis-cli -s socket keys '*' >/dev/null
    bounded redis-benchmark -s socket -t get -n 100000 -P 16 -c 2 -q >/dev/null
    detach
    load_profile
    assert_calls getCommand 200000
    assert_equal "$(steps_in_order keysCommand)" 1
    (($(steps_in_order getCommand) < 1000))
    assert_contains "$(bounded cygreport --format slow --top 1000 out/cygdata.*)" keysCommand
}
