#!/usr/bin/env bats
# cyg-resolve, on our logs and on those that a program writes as CygProfiler's library does.

load ../helpers
load ../exports

# own_log [FLAG]...: builds app, and writes its log with a call after main.
own_log() {
    compile app exports/own_log.c -O0 -finstrument-functions "$@"
    bounded ./app after >log
}

# The level and the indented name of each entry.
outline() {
    bounded cyg-resolve "$@" | sed -nE 's/^ {8}\+ (..) 0x[0-9a-f]+ \(from 0x[0-9a-f]+\)/\1/p'
}

@test "the layout is CygProfiler's" {
    own_log -no-pie
    bounded ./app >log
    read -r _ _ outer outer_site _ _ inner first_site _ _ _ _ _ _ _ second_site _ < <(xargs <log)
    run -0 bounded cyg-resolve app log
    [[ ${lines[1]} =~ ^Seen\ [1-9][0-9]*\ symbols,\ stored\ [1-9][0-9]*\ function\ offsets$ ]]
    assert_equal "$output" "Loading symbols from app ... OK
${lines[1]}
Level correction set to 0
        +  0 $outer (from $outer_site)  outer()
        +  1 $inner (from $first_site)   inner()
        +  1 $inner (from $second_site)   inner()
done"
}

@test "run-time addresses resolve in any layout, and negative levels are lifted" {
    for layout in -pie -no-pie -static-pie; do
        own_log $layout
        assert_contains "$(bounded cyg-resolve app log)" 'Level correction set to 1'
        assert_equal "$(outline app log)" $' 1   outer()\n 2    inner()\n 2    inner()\n 0  farewell()\n 1   inner()'
    done
}

@test "our own log resolves to our counts, and a library's functions are unknown" {
    compile_orders
    profile -l 'libc.so*' ./orders
    outline orders out/cyglog.* | awk '{ print $2 }' | sort | uniq -c >counts
    assert_equal "$(awk '$2 != "??()" { print $2, $1 }' counts)" \
        "$(json '.functions[] | select(.calls > 0 and (.module | endswith("/orders"))) | "\(.symbol)() \(.calls)"' | sort)"
    assert_equal "$(awk '{ sum += $1 } END { print sum }' counts)" "$(json .calls)"
}

@test "a log of only a library's functions fits the program, and the library names them" {
    echo 'int half(int n) { return n / 2; } int quarter(int n) { return half(half(n)); }' >parts.c
    echo 'int quarter(int); int main(void) { return quarter(3); }' >app.c
    compile libparts.so parts.c -O0 -shared -fPIC
    compile app app.c -O0 "$PWD/libparts.so"
    profile -f half -f quarter ./app
    assert_equal "$(outline app out/cyglog.*)" $' 0  ??()\n 1   ??()\n 1   ??()'
    assert_equal "$(outline libparts.so out/cyglog.*)" $' 0  quarter()\n 1   half()\n 1   half()'
}

@test "names are mangled unless -C is given, and hostile ones stay text" {
    compile app exports/calls.cc
    profile ./app
    assert_contains "$(outline app out/cyglog.*)" '_ZN4shop6Basket3addEi()'
    outline -C app out/cyglog.* >names
    grep -qx ' 1   shop::Basket::add(int)' names
    grep -qx ' 0  main()' names
    compile_hostile
    profile ./orders
    for label in "${HOSTILE_LABELS[@]}"; do
        assert_contains "$(outline orders out/cyglog.*)" " $label()"
    done
}

@test "a log reads the same after another editor, through a pipe, or cut short" {
    own_log
    clean=$(bounded cyg-resolve app log)
    for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 'G' 's/.*/\U&/' 's/ /\t/g' 's/.*/  & /' 's/0x/0000/g'; do
        sed "$edit" log >edited
        assert_equal "$(bounded cyg-resolve app edited)" "$clean" "after $edit"
    done
    assert_equal "$(tr '\n' '\r' <log | bounded cyg-resolve app -)" "$clean"
    assert_equal "$(bounded cyg-resolve app <(head -c -9 log))" "$clean"
    assert_equal "$(head -n 2 log | head -c -3 | outline app -)" ' 0  outer()'
    assert_equal "$(bounded cyg-resolve app /dev/null | tail -n 2)" $'Level correction set to 0\ndone'
}

@test "a log that was cut is called so, and a whole one is not" {
    compile many report_work.c -DEXTRA=1100
    run --separate-stderr bounded cyglaunch -o out ./many
    assert_contains "$stderr" 'The cyglog stops at'
    assert_contains "$(bounded cyg-resolve many out/cyglog.* 2>&1 >/dev/null)" 'was cut after 500,009 calls'
    bounded cygreport --format cyglog out/cygdata.* >whole
    assert_equal "$(grep '^+' out/cyglog.* | cksum)" "$(grep -m 500009 '^+' whole | cksum)"
    assert_equal "$(tail -n 2 out/cyglog.* | cut -c 1-3 | xargs)" '- 2 - 1'
    assert_equal "$(bounded cyg-resolve many whole 2>&1 >/dev/null)" ''
    own_log
    assert_contains "$(head -n 2 log | bounded cyg-resolve app - 2>&1 >/dev/null)" 'ends inside 2 calls'
}

@test "bad input gets one line that names the cause" {
    own_log
    sed '3s/0x/0y/; s/$/\r/' log >bad
    assert_refused 2 'bad: line 3 is not' cyg-resolve app bad
    iconv -t UTF-16 log >wide
    assert_refused 2 'line 1 holds a zero byte' cyg-resolve app wide
    head -c 1000000 /dev/zero | tr '\0' 7 >long
    assert_refused 2 'line 1 is longer than' cyg-resolve app long
    assert_refused 2 'cannot open missing' cyg-resolve app missing
    assert_refused 2 'cannot open missing' cyg-resolve missing log
    assert_refused 2 'Is a directory' cyg-resolve app .
    assert_refused 2 'ELF' cyg-resolve log app
    assert_refused 2 'PROGRAM and its LOG' cyg-resolve app
    compile_orders
    assert_refused 2 'not those of orders' cyg-resolve orders log
    assert_refused 2 'No space left' sh -c 'cyg-resolve app log >/dev/full'
    assert_refused 2 'is not a regular file' cyg-resolve . log
}
