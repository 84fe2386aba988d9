#!/usr/bin/env bats
# -a on a process that was running already.

load ../../../helpers
load ../../../attach

has_values() {
    [[ $(bounded cygreport --format values out/cygdata.* 2>/dev/null) == *'"acr"...'* ]]
}

has_commands() {
    bounded redis-cli -h 127.0.0.1 -p "$1" PING >/dev/null && has_checkpointed_calls processCommand
}

@test "bad pointers do no harm under signals, at a detach, or after the launcher is killed" {
    compile bad_pointers values/bad_pointers.c
    start ./bad_pointers serve
    local round
    for ((round = 0; round < ${KILLS:-2}; round++)); do
        attach_in_background -q -a take
        wait_until has_values
        kill -KILL "$LAUNCHER"
        assert_job_status "$LAUNCHER_JOB" 137
    done
    attach_in_background -q -a take
    wait_until has_values
    detach
    assert_equal "$(bounded cygreport --format calls --focus take out/cygdata.* |
        jq -c 'select(.args.e and .result) | [.args.a, .args.b, .args.c, .args.d, .args.e, .result]' | sort -u)" \
        '[1,2,3,4,5,55]'
    finish_target
}

@test "--slow with -a tells which command of redis-server was slow" {
    local port
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    # shellcheck disable=SC2016
    start sh -c 'echo ready $$; exec "$@"' sh redis-server --bind 127.0.0.1 --port "$port" --save '' \
        --logfile redis.log --enable-debug-command local
    wait_until bash -c ": </dev/tcp/127.0.0.1/$port" 2>/dev/null
    attach_in_background -q -f processCommand --slow processCommand=200ms \
        -a 'void *dictFetchValue(void *table, const char *key)'
    wait_until has_commands "$port"
    bounded redis-cli -h 127.0.0.1 -p "$port" DEBUG SLEEP 0.5
    detach
    assert_contains "$(bounded cygreport --format slow --top 1 out/cygdata.*)" 'key="DEBUG")'
}
