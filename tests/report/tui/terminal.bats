#!/usr/bin/env bats
# The terminal browser's keys, and how it treats the terminal.

load ../../helpers
load ../../exports
load ../../tui

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile_orders
    bounded cyglaunch -q -o out ./orders 3
}

setup() {
    enter_scratch
    ln -s "$BATS_FILE_TMPDIR/out" recorded
}

@test "Enter follows calls, Escape goes back to the same row, and ? lists the keys" {
    browse 80x24 recorded
    search_for PRICE
    await 'Nothing matches.'
    search_for 'pr*ice'
    await_cursor '300  price'
    press Enter
    await 'Callers above and callees below price'
    await_cursor '300  price'
    press Down Enter
    await 'Callers above and callees below spin'
    press BSpace
    await_cursor '300      spin'
    press Escape
    await 'Functions by'
    await_cursor '300  price'
    press '?'
    await 'Go back.'
    press End
    await 'Quit.'
    press '?' Tab Tab
    await 'Call tree by'
    quit
}

@test "a search opens a tree, and steps through its matches both ways" {
    browse 100x40 --weight calls recorded
    press Home
    await_cursor main
    press -
    await_cursor '+ '
    search_for reserve
    await_cursor '200    reserve'
    press n
    await_cursor '7    reserve'
    press N
    await_cursor '200    reserve'
    press Left
    await_cursor borrow
    press Left
    await_cursor '+ '
    press Right Right
    await_cursor '200    reserve'
    quit
}

has_size() {
    [[ $(stty size <"$(terminal_says '#{pane_tty}')") == "${1#*x} ${1%x*}" ]]
}

@test "a tree opens where its time divides, and keeps what was closed across a zoom" {
    browse 100x40 --weight calls --thread "$(cygreport --format json recorded | jq '.threads[1].tid')" recorded
    await_cursor '100   price'
    press Left
    await_cursor '+ '
    press z
    await 'zoomed to price'
    press Escape
    await $'Call tree by calls\n'
    await_cursor '+ '
    await_state ' 2/2'
    quit
}

@test "every view survives every size, whatever was measured" {
    local options size
    cp "$BATS_FILE_TMPDIR/orders" .
    for options in -S '-c -F 0' '--heap --slow sort=1us'; do
        # shellcheck disable=SC2086
        profile $options ./orders 1
        browse 80x24 out
        for size in 1x1 7x3 30x8 80x24; do
            in_tmux resize-window -t "$WINDOW" -x "${size%x*}" -y "${size#*x}"
            wait_until has_size "$size"
            press 1 s End Enter 3 w '*' z 4 Right 5 Right 6 ']' e 7 + 8 / x Enter Z BSpace
        done
        press '?'
        await 'Go back.'
        quit
    done
}

@test "a view that the recording cannot give says why" {
    head -c 12 recorded/cygdata.* >only_header
    browse 80x24 only_header
    await 'No function was called or sampled.'
    press 6
    await 'the recording has no calls; record without -S'
    press 7
    await 'needs timestamps'
    quit
    browse 80x24 "$ROOT/tests/fixtures/version-1.cygdata"
    await "$(rows_of 80 "$HEADINGS" --inline --format flat "$ROOT/tests/fixtures/version-1.cygdata" | head -n 5)"
    quit
}

has_color() {
    screen -e | grep -qE '\[([0-9]+;)*[34][0-8]m'
}

@test "NO_COLOR leaves no colour" {
    browse 80x24 --weight calls recorded
    eventually has_color
    quit
    WITH=NO_COLOR=1 browse 80x24 --weight calls recorded
    run -1 has_color
    quit
}

@test "hostile names, paths, source and values stay text" {
    local attack=$'\e]2;owned\a\e[2J' shown='\x1b]2;owned\x07\x1b[2J' label
    mkdir "$attack"
    sed "s|sink++;|sink++; /* $attack */|" "$PROGRAMS/exports/orders.c" >"$attack/orders.c"
    printf '%s\n' '__attribute__((noipa)) int greet(const char *text) { return *text; }
        __attribute__((constructor)) void first(void) { greet("\033]2;owned\a"); }' >>"$attack/orders.c"
    compile "o$attack" "$attack/orders.c"
    objcopy --redefine-sym "spin=${HOSTILE_NAMES[3]}" --redefine-sym "price=${HOSTILE_NAMES[1]}" \
        --redefine-sym $'sort=%s%n\xe2\x80\xae' --redefine-sym $'main=\e[1mmain' "o$attack"
    profile --times -a greet "./o$attack" 30 "$attack"
    browse 200x150 out
    await "Profile of ./o$shown"
    for label in "${HOSTILE_LABELS[3]}" "${HOSTILE_LABELS[1]}" '%s%n\xe2\x80\xae'; do
        await "$label"
    done
    search_for 31mred
    press 2
    await "callees below ${HOSTILE_LABELS[3]}"
    press 5
    await "$shown/orders.c"
    await "sink++; /* $shown */"
    press 3
    await '\x1b[1mmain'
    press 6
    await "$(cygreport --format trace out | grep -o 'greet(.*owned.*')"
    press 7
    await "(o\\x1b]2;owned"
    press 8
    await 'Threads'
    assert_lacks owned terminal_says '#{pane_title}'
    quit
}

@test "wide characters keep to their line, and are escaped where the locale lacks them" {
    local name
    name=$(printf '関数é%.0s' {1..30})
    cp "$BATS_FILE_TMPDIR/orders" .
    objcopy --redefine-sym "spin=$name" orders
    profile ./orders 1
    browse 80x24 out
    await "$(rows_of 80 "$HEADINGS" --inline --format flat out | head -n 8)"
    press End
    search_for 数é関
    await_cursor 関数é
    quit
    WITH=LC_ALL=C browse 80x24 out
    await '\xe9\x96\xa2\xe6'
    quit
}

# The shell's words are on the screen only while the browser's are not.
assert_restored() {
    await before
    wait_until test -s modes.after
    assert_equal "$(<modes.after)" "$(<modes.before)" 'the modes'
    assert_equal "$(terminal_says '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" '0 1 0'
    rm modes.after
}

@test "the terminal is restored, however the browser ends" {
    local ending
    for ending in q:0 C-c:130 TERM:143 HUP:129 QUIT:131 ABRT:134; do
        start_terminal 80x24 "trap : INT; echo before; stty -g >modes.before
            $(browser_command recorded) 2>errors; echo \$? >status; stty -g >modes.after"
        await Functions
        if [[ $ending == [qC]* ]]; then press "${ending%:*}"; else kill "-${ending%:*}" "$(<pid)"; fi
        assert_restored
        assert_equal "$(<status)" "${ending#*:}" "the status after $ending"
    done
}

@test "Ctrl-Z gives the terminal back, and fg takes it again" {
    start_terminal 80x24 "set -m; echo before; stty -g >modes.before
        $(browser_command recorded) 2>errors; read -r; fg; echo \$? >status"
    await Functions
    press C-z
    await before
    stty -g <"$(terminal_says '#{pane_tty}')" >modes.after
    assert_restored
    press Enter
    await Functions
    press 3
    await 'Call tree'
    quit
}

is_gone() {
    ! kill -0 "$1" 2>/dev/null || grep -qs '^State:.*zombie' "/proc/$1/status"
}

@test "it ends when its terminal does, even if it ignores SIGHUP" {
    WITH=--ignore-signal=HUP browse 80x24 recorded
    in_tmux kill-server
    wait_until is_gone "$(<pid)"
}

@test "refusals name the cause" {
    assert_refused 2 'needs a terminal' cygreport --tui recorded
    assert_refused 2 'cannot be used with -o' cygreport --tui -o file recorded
    assert_refused 2 'cannot be used with --diff' cygreport --tui --diff recorded recorded
    assert_refused 2 'no view for --format json' cygreport --tui --format json recorded
    start_terminal 120x24 "$(WITH=TERM=dumb browser_command recorded); $(WITH=TERM=nonesuch browser_command recorded)
        $(browser_command missing); $(browser_command --sort max recorded)"
    await "cannot draw on the terminal 'dumb'"
    await "cannot draw on the terminal 'nonesuch'"
    await 'cannot open missing'
    await '--sort max needs timestamps'
}

@test "cyglaunch does not load ncurses" {
    assert_lacks curses ldd "$BUILD/cyglaunch"
    assert_lacks tinfo ldd "$BUILD/cyglaunch"
}
