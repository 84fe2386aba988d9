#!/usr/bin/env bats
# -a on a process that was running already.

load ../../../helpers
load ../../../attach

has_values() {
    [[ $(bounded cygreport --format values out/cygdata.* 2>/dev/null) == *'"acr"...'* ]]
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
