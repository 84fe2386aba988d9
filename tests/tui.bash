# shellcheck shell=bash
# What the tests of cygreport --tui share. Each test has a tmux server of its own.

# Of the flat profile. On a busy machine a short run may have no sample, and so no column of times.
HEADINGS='  function$'

in_tmux() {
    LC_ALL=C.UTF-8 bounded tmux -u -S "$BATS_TEST_TMPDIR/tmux" -f /dev/null "$@"
}

teardown() {
    in_tmux kill-server 2>/dev/null || true
}

# start_terminal COLUMNSxROWS SCRIPT: runs the script in bash, in a new window that is then current.
start_terminal() {
    rm -f pid status
    unset NO_COLOR COLUMNS
    WINDOW=window$((++WINDOWS))
    printf '%s\n' "$2" 'sleep 60' >"$WINDOW.sh"
    in_tmux new-session -d -s "$WINDOW" -x "${1%x*}" -y "${1#*x}" -c "$PWD" bash "$WINDOW.sh"
}

# [WITH='NAME=VALUE...'] browser_command ARG...: it writes the browser's process id to ./pid.
browser_command() {
    echo "timeout --foreground -k 5 60 env ${WITH:-} sh -c 'echo \$\$ >pid; exec \"\$@\"' sh" \
        "$BUILD/cygreport --tui ${*@Q}"
}

# browse COLUMNSxROWS ARG...: starts the browser, and waits for its first view.
browse() {
    start_terminal "$1" "$(browser_command "${@:2}") 2>errors; echo \$? >status"
    await_state '[0-9]'
}

# press [-N TIMES] KEY...
press() {
    in_tmux send-keys -t "$WINDOW" "$@"
}

search_for() {
    in_tmux send-keys -t "$WINDOW" -l -- "/$1"
    press Enter
}

screen() {
    in_tmux capture-pane -p -t "$WINDOW" "$@"
}

# terminal_says FORMAT: as tmux's display-message has it.
terminal_says() {
    in_tmux display-message -p -t "$WINDOW" "$1"
}

# eventually COMMAND...: the screen changes in its own time, and a part at a time.
eventually() {
    wait_until "$@" || fail "$(screen | sed '/^$/d' | head -n 100)" "$(cat errors)"
}

# The text goes through $FILTER first, if that is set.
screen_has() {
    [[ $(screen | "${FILTER:-cat}") == *"$1"* ]]
}

# await TEXT: which may have several lines.
await() {
    [[ $1 ]] || fail 'there is nothing to wait for' || return
    eventually screen_has "$1"
}

state_matches() {
    screen | tail -n 1 | grep -qE "$1[^ ]*\$"
}

# await_state REGEX: at the end of the last line.
await_state() {
    eventually state_matches "$1"
}

cursor_has() {
    local row
    row=$(terminal_says '#{cursor_y}')
    [[ $(screen -S "$row" -E "$row") == *"$1"* ]]
}

# await_cursor TEXT: in the cursor's row.
await_cursor() {
    eventually cursor_has "$1"
}

# Quitting also shows what a sanitizer has found.
quit() {
    press q
    wait_until test -s status
    assert_equal "$(cat status errors)" 0 'the status, and standard error'
}

# rows_of WIDTH HEADING OPTION...: a text report, from its line that matches HEADING.
rows_of() {
    COLUMNS=$1 bounded cygreport "${@:3}" 2>/dev/null | sed -nE "/$2/,\$p"
}

# Columns are as wide as the rows that a table happens to have.
squeeze() {
    sed -E 's/^ +//; s/ +([-0-9])/ \1/g'
}
