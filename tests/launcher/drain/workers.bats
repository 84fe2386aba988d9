# Rings that are read by several threads give what one thread gives. `make check-races` runs this
# file under ThreadSanitizer.
load ../../helpers
load ../../hazards

ROUNDS=6000

setup() {
    enter_scratch
    build_hazard O2 every_kind_at_once -Llib
}

# read_with READERS [OPTION]...
read_with() {
    profile -q --readers="$1" "${@:2}" ./every_kind_at_once "$ROUNDS"
    assert_status 0
    assert_as_stated
    assert_json '.counts_complete and .lost_events == 0'
}

# A checksum of each thread's calls in their order, by the thread's number in the program.
orders() {
    local word number tid
    while read -r word number tid; do
        [[ $word == thread ]] || continue
        bounded cygreport --format cyglog --thread "$tid" -o "log.$number" out/cygdata.*
        [[ $(wc -l <"log.$number") -gt $ROUNDS ]] || fail "thread $number has hardly any calls"
        echo "$number $(grep '^[+-]' "log.$number" | cut -d' ' -f1,2 | cksum)"
    done <<<"$stderr" | sort
}

@test "eight readers give the counts, the arcs and the order of one" {
    read_with 1
    counts_and_arcs >one
    orders >>one
    read_with 8
    counts_and_arcs >eight
    orders >>eight
    assert_equal "$(grep -c '^[0-9]* [0-9]* [0-9]*$' eight)" 10 'threads with an order'
    diff one eight
}

@test "eight readers under --times" {
    read_with 8 --times
    assert_json '[.functions[] | select(.calls > 0) | .self_ns <= .total_ns] | all'
}

@test "eight readers under -a, --slow and --keep-last" {
    read_with 8 -a branch
    read_with 8 --slow do_rare_thing=1us
    read_with 8 --keep-last 10ms
}

@test "eight readers give the heap of one" {
    for readers in 1 8; do
        read_with "$readers" --heap
        json '[.heap.sites[] | select(.allocations == $rare) | .bytes] | sort' \
            --argjson rare $((ROUNDS / 1000)) >"heap.$readers"
    done
    [[ $(<heap.1) != '[]' ]]
    diff heap.1 heap.8
}

@test "--readers starts that many threads" {
    # shellcheck disable=SC2016
    run -0 bounded cyglaunch -q -o out --readers=8 sh -c '
        until [ "$(cat /proc/$PPID/task/*/comm | grep -c ring-reader)" = 8 ]; do sleep 0.01; done'
    assert_refused 125 readers cyglaunch --readers=0 true
}

@test "with cores to spare, busy threads get workers and an idle program gets none" {
    ! grep -qs '^[0-9]' /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us ||
        skip 'a quota limits the cores'
    compile cores.so systems/sixteen_cores.c -shared -fPIC
    local count='cat /proc/$PPID/task/*/comm | grep -c ring-reader'
    LD_PRELOAD=$PWD/cores.so profile -q sh -c \
        "$count; ./every_kind_at_once $((5 * ROUNDS)) >/dev/null; $count"
    assert_as_stated
    assert_equal "${lines[0]}" 0 'workers at first'
    ((lines[1] >= 1 && lines[1] <= 8)) || fail "${lines[1]} workers"
}
