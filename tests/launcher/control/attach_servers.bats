#!/usr/bin/env bats
# Attaching to real servers under load, on loopback. CYCLES scales it.

load ../../helpers
load ../../attach

# cycle_under_load COMMAND...: the load runs again and again until the cycles are over.
cycle_under_load() {
    (
        while [[ ! -e cycles_over ]]; do
            bounded "$@" >>load.out 2>&1 || exit
        done
    ) 3>&- &
    # A thread that is in a long wait at a detach finishes it from the vDSO.
    local load=$! code EXCEPT='[vdso]'
    code=$(code_sum)
    for ((cycle = 0; cycle < ${CYCLES:-8}; cycle++)); do
        attach -q -d 30ms
    done
    touch cycles_over
    wait "$load" || fail "the load failed" "$(tail load.out)"
    assert_equal "$(code_sum)" "$code"
    run ! grep -q cyglaunch "/proc/$TARGET/maps"
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# start_server COMMAND...: waits until it listens on PORT.
start_server() {
    # shellcheck disable=SC2016
    TARGET_SECONDS=600 start sh -c 'echo ready $$; exec "$@"' sh "$@"
    wait_until bash -c ": </dev/tcp/127.0.0.1/$PORT" 2>/dev/null
}

@test "redis-server answers every request" {
    PORT=$(free_port)
    start_server redis-server --bind 127.0.0.1 --port "$PORT" --save '' --logfile redis.log
    cycle_under_load redis-benchmark -h 127.0.0.1 -p "$PORT" -n 5000 -c 8 -q INCR counter
    local rounds
    rounds=$(grep -c 'requests per second' load.out)
    assert_equal "$(bounded redis-cli -h 127.0.0.1 -p "$PORT" GET counter)" $((rounds * 5000))
    load_profile
    assert_json '.lost_events == 0 and .probes.jump > 1000'
}

@test "nginx answers every request" {
    PORT=$(free_port)
    cat >nginx.conf <<EOF
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:$PORT; location / { return 200 "hello\n"; } }
}
EOF
    start_server /usr/sbin/nginx -e stderr -p "$PWD" -c nginx.conf
    cycle_under_load curl -sS --fail-early --noproxy '*' "http://127.0.0.1:$PORT/[1-2000]"
    assert_equal "$(sort -u load.out)" hello
    assert_equal $(($(wc -l <load.out) % 2000)) 0
    load_profile
    assert_json '.lost_events == 0 and .probes.jump > 500'
}
