#!/usr/bin/env bats
# Each view of the terminal browser shows the text reports' figures, on the Lua interpreter.

load ../../helpers
load ../../tui

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local sources=$ROOT/tests/bench/programs
    compile lua "$sources/lua.c" "$(pkg-config --cflags-only-I lua5.4 | xargs)" -l:liblua5.4.a -lm
    bounded cyglaunch -q --no-cyglog -o lua.out ./lua "$sources/workload.lua" 30 >/dev/null
    bounded cyglaunch -q --no-cyglog -o timed.out --times ./lua "$sources/workload.lua" 1 >/dev/null
    compile calculator "$sources/calculator.c"
    bounded cyglaunch -q --no-cyglog -o calculator.out ./calculator 20000 2 >/dev/null
}

setup() {
    enter_scratch
    ln -s "$BATS_FILE_TMPDIR"/*.out .
}

@test "the functions are the flat profile, in each order and at each width" {
    browse 200x1000 timed.out
    await "$(rows_of 200 "$HEADINGS" --inline --format flat timed.out)"
    await "$(cygreport --format flat timed.out | sed -n 2p)"
    for key in total calls name max self; do
        press s
        await "$(rows_of 200 "$HEADINGS" --inline --format flat --sort $key timed.out)"
    done
    for width in 100 80; do
        in_tmux resize-window -t "$WINDOW" -x $width -y 1000
        await "$(rows_of $width "$HEADINGS" --inline --format flat --sort self timed.out)"
    done
    quit
}

@test "each of two look-alike names has its tag" {
    compile shelves long_names.cc -std=c++17
    bounded cyglaunch -q -F 0 -o shelves.out ./shelves
    rows_of 70 "$HEADINGS" --inline --format flat shelves.out >rows
    (($(grep -cE ' #[0-9a-f]{5}$' rows) >= 2))
    browse 70x200 shelves.out
    await "$(cat rows)"
    quit
}

@test "pages of 80 by 24 hold every function once" {
    rows_of 80 "$HEADINGS" --inline --format flat lua.out | tail -n +2 >rows
    local count first height
    count=$(wc -l <rows)
    ((count > 300))
    browse 80x24 lua.out
    height=$((22 - $(terminal_says '#{cursor_y}')))
    for ((first = 1; first <= count; first += height)); do
        await "$(sed -n "$first,+$((height - 1))p" rows)"
        press NPage
    done
    await_state " $count/$count"
    press Home
    await_cursor "$(head -n 1 rows)"
    quit
}

@test "functions have the callers and callees of the call graph" {
    local blocks i step
    mapfile -d '' blocks < <(rows_of 200 '^-----' --inline --format graph --sort total lua.out |
        squeeze | sed 1d | sed -z 's/\n-----*\n/\x00/g; s/\n$//')
    ((${#blocks[@]} > 300))
    browse 200x300 --sort total lua.out
    for ((i = 0; i < ${#blocks[@]}; i += step)); do
        press Enter
        FILTER=squeeze await $'function\n'"${blocks[i]}"$'\n\n'
        step=$((1 + i / 4))
        press BSpace
        press -N $step Down
    done
    quit
}

tree_rows() {
    sed -nE 's/^[-+ ]*([0-9.]+%)/\1/p' | squeeze
}

# is_within PART WHOLE: the lines of one file are in the other, in order.
is_within() {
    [[ -s $1 ]] && awk 'NR == FNR { part[++n] = $0; next } $0 == part[i + 1] { i++ } END { exit i < n }' "$1" "$2"
}

shows_tree() {
    screen | tree_rows >shown
    is_within usual shown && is_within shown whole
}

# assert_tree TITLE OPTION...: opened up, it has all rows of the text report, and none that the
# whole tree lacks.
assert_tree() {
    rows_of 200 '^ *share' --format tree "${@:2}" | tree_rows >usual
    rows_of 200 '^ *share' --format tree --top 1000000 "${@:2}" | tree_rows >whole
    await "$1"$'\n'
    press '*'
    eventually shows_tree
}

@test "the trees are the text report's, both ways and under each weight" {
    browse 200x5000 --format tree timed.out
    assert_tree 'Call tree by time' timed.out
    press 4
    assert_tree 'Bottom-up tree by time' --reverse timed.out
    press w w
    assert_tree 'Bottom-up tree by calls' --reverse --weight calls timed.out
    press 3
    assert_tree 'Call tree by calls' --weight calls timed.out
    quit
    browse 200x5000 --reverse lua.out
    assert_tree 'Bottom-up tree by time' --reverse lua.out
    press 3
    assert_tree 'Call tree by time' lua.out
    quit
}

@test "a deep tree opens with its first branch near the top" {
    browse 80x24 --weight calls lua.out
    await_cursor luaV_execute
    screen >shown
    assert_equal "$(terminal_says '#{cursor_y}')" $(($(grep -n "$HEADINGS" shown | cut -d : -f 1) + 2))
    quit
}

@test "a search takes a name with its module, as a row has it" {
    local view
    for view in flat tree; do
        browse 120x24 --format $view lua.out
        search_for '__libc_start_main* [libc.so.6]'
        await_cursor __libc_start_main
        quit
    done
}

@test "a zoom is --focus" {
    browse 200x3000 timed.out
    search_for luaH_newkey
    await_cursor luaH_newkey
    press z
    assert_tree 'Call tree by time, zoomed to luaH_newkey' --focus luaH_newkey timed.out
    press 4
    assert_tree 'Bottom-up tree by time, zoomed to luaH_newkey' --reverse --focus luaH_newkey timed.out
    press 6
    await "$(rows_of 200 . --format trace --focus luaH_newkey --top 500 timed.out | sed 1d)"
    press 7
    await "$(rows_of 200 . --format slow --focus luaH_newkey timed.out)"
    press Z
    await "$(rows_of 200 . --format slow timed.out)"
    press +
    await "$(rows_of 200 . --format slow --top 20 timed.out)"
    quit
}

@test "the source is that of --annotate, and opens at its hottest line" {
    local name=write_expression
    bounded cyglaunch -q -S -o out "$BATS_FILE_TMPDIR/calculator" 200000 >/dev/null
    bounded cygreport --annotate $name out | sed -n '/ in itself /,$p' >text
    browse 500x1000 --focus $name --sort total out
    press a
    await "Source of $name"$'\n'"$(<text)"
    await_cursor "$(sed '/address/,$d' text | grep -E '^ *[0-9.]+%' | sort -s -k 1,1gr | head -n 1)"
    quit
}

@test "the trace is the text report's, and grows for a search" {
    rows_of 200 . --format trace --top 20000 timed.out | sed 1d >text
    browse 200x1000 --format trace timed.out
    await "$(head -n 900 text)"
    await_state ' 1/2,000\+'
    # A name that first comes after the lines that have been read.
    local line name
    read -r line name < <(awk 'NR > 2100 && $NF == "{" && !index(seen, tolower($(NF - 1))) { print NR, $(NF - 1); exit }
        { for (i = 1; i <= NF; i++) if (!known[$i]++) seen = seen " " tolower($i) }' text)
    search_for "$name"
    await_cursor "$(sed -n "${line}p" text)"
    await "$(sed -n "$((line - 50)),+100p" text)"
    press e
    await 'Last 1,000 calls'
    await "$(rows_of 200 . --format trace --last 1000 timed.out | sed 1d | tail -n 900)"
    quit
}

@test "each thread has its trace, and the busiest comes first" {
    load_profile calculator.out
    local tids step
    mapfile -t tids < <(json '.threads[].tid')
    assert_equal "${#tids[@]}" 3
    local busiest
    busiest=$(json '.threads | map(.calls) | index(max)')
    browse 120x100 --last 20 calculator.out
    for step in 0 1 2 3; do
        local tid=${tids[(busiest + step) % 3]}
        await "Last 20 calls of thread $tid "
        await "$(rows_of 120 . --format trace --last 20 --thread "$tid" calculator.out | sed 1d)"
        press ']'
    done
    quit
}

@test "the run is the head of the text report, and options narrow every view" {
    browse 120x200 --no-inline --inside work calculator.out
    await "Note: This covers only what happened inside 'work'."
    await "$(rows_of 120 "$HEADINGS" --format flat --inside work calculator.out)"
    press 8
    await "$(rows_of 120 . --inside work calculator.out | sed '/^Flat profile/,$d')"
    quit
}
