# shellcheck shell=bash disable=SC2154 # bats sets status, output and stderr.
# What the tests of attaching share. Under root, targets and cyglaunch run as an ordinary user.

setup() {
    SCRATCH=$(mktemp -d)
    chmod 777 "$SCRATCH"
    cd "$SCRATCH" || return
    cp "$BUILD/cyglaunch" .
    USER_PREFIX=()
    ((EUID)) || USER_PREFIX=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    STARTED=()
}

teardown() {
    ((${#STARTED[@]} == 0)) || kill -KILL "${STARTED[@]}" 2>/dev/null || true
    rm -rf "$SCRATCH"
}

# start COMMAND...: runs a target that says "ready PID". Sets TARGET, and feeds it from descriptor 7.
start() {
    mkfifo input
    LIMIT_SECONDS=${TARGET_SECONDS:-120} exec_bounded "${USER_PREFIX[@]}" "$@" <input >target.out 2>target.err &
    TARGET_JOB=$!
    exec 7>input
    wait_until grep -qs '^ready' target.out
    TARGET=$(awk '/^ready/ { print $2 }' target.out)
    STARTED+=("$TARGET")
}

# Ends the target, which must have found nothing wrong.
finish_target() {
    kill -TERM "$TARGET"
    wait "$TARGET_JOB" || fail "the target ended with status $?" "$(cat target.out)"
    assert_equal "$(tail -n 1 target.out)" ok
}

# attach OPTION...: records TARGET into a fresh out/.
attach() {
    rm -rf out
    bounded "${USER_PREFIX[@]}" ./cyglaunch -o out -p "$TARGET" "$@" 2>attach.err ||
        fail "cyglaunch ended with status $?" "$(cat attach.err)"
}

# attach_in_background OPTION...: sets LAUNCHER, and LAUNCHER_JOB to wait for.
attach_in_background() {
    rm -rf out
    exec_bounded "${USER_PREFIX[@]}" ./cyglaunch -o out -p "$TARGET" "$@" 2>attach.err 7>&- &
    LAUNCHER_JOB=$!
    wait_until is_traced
    LAUNCHER=$(status_field TracerPid)
    STARTED+=("$LAUNCHER")
}

has_checkpointed_calls() {
    load_profile 2>/dev/null && [[ $(json 'any(named($name); .calls > 0)' --arg name "$1") == true ]]
}

# attach_until_called NAME...: however little CPU time the target gets. Leaves cyglaunch running.
attach_until_called() {
    attach_in_background -q
    local name
    for name; do
        wait_until has_checkpointed_calls "$name"
    done
}

detach() {
    kill -INT "$LAUNCHER"
    wait "$LAUNCHER_JOB" || fail "cyglaunch ended with status $?" "$(cat attach.err)"
}

status_field() {
    awk -v key="$1:" '$1 == key { print $2 }' "/proc/$TARGET/status"
}

is_traced() {
    [[ $(status_field TracerPid) != 0 ]]
}

has_state() {
    [[ $(status_field State) == "$1" ]]
}

# [MODULE=NAME] [EXCEPT=NAME] code_sum: the target's code, as one checksum.
code_sum() {
    local range access rest
    while read -r range access rest; do
        [[ $access == r-xp && $rest == *"${MODULE:-}" && $rest != *"${EXCEPT:-no name}" ]] || continue
        dd if="/proc/$TARGET/mem" bs=4096 skip=$((16#${range%-*} / 4096)) \
            count=$(((16#${range#*-} - 16#${range%-*}) / 4096)) status=none
    done <"/proc/$TARGET/maps" | cksum
}

# All that a detach must leave as it was.
snapshot() {
    cat "/proc/$TARGET/maps"
    ls "/proc/$TARGET/fd"
    code_sum
}

# The first page of the steps program's code.
program_sum() {
    local range
    range=$(awk '$2 == "r-xp" && $6 ~ /steps/ { print $1; exit }' "/proc/$TARGET/maps")
    dd if="/proc/$TARGET/mem" bs=4096 skip=$((16#${range%-*} / 4096)) count=1 status=none | cksum
}

is_patched() {
    [[ $(program_sum) != "$PLAIN_SUM" ]]
}

is_plain() {
    ! is_patched
}

# Starts the steps program, or COMMAND... that runs it.
start_steps() {
    compile steps attach/steps.c
    (($#)) || set -- ./steps
    start "$@"
    STEPS=0
}

step() {
    echo >&7
    wait_until grep -q "^done $((++STEPS))" target.out
}
