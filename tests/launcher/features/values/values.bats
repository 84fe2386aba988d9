#!/usr/bin/env bats
# -a: what is recorded of arguments and results, and how it is shown.

load ../../../helpers

# record OPTION... PROGRAM: as profile, and writes each call as one line of text to trace.txt, and of
# JSON to calls.json.
record() {
    profile "$@"
    bounded cygreport --format trace out/cygdata.* | sed 's/^ *//' >trace.txt
    bounded cygreport --format calls out/cygdata.* >calls.json
}

assert_line() {
    grep -qxF -- "$1" trace.txt || fail "no line: $1" "$(head -n 60 trace.txt)"
}

# assert_values NAME JSON: the arguments and the result of the first call of NAME to end.
assert_values() {
    assert_equal "$(jq -cs --arg name "$1" \
        'first(.[] | select(.name | startswith($name))) | [.args, .result]' calls.json)" "$2" "$1"
}

# in_memory VALUE: a result that is returned in memory. On arm64 a function need not keep that
# address, so there it is unknown.
in_memory() {
    by_machine "$1" null
}

# rows_of HEADING: the rows under a heading of the values format on stdin, with single spaces.
rows_of() {
    sed -E 's/ +/ /g; s/^ //' | awk -v name="$1" '/^calls share/ {
        sub(/^calls share (time average )?/, ""); inside = $0 == name; next } inside'
}

@test "random prototypes give no wrong value, from gcc and clang" {
    run -0 bounded "$ROOT/tests/values/compare.py" 3001 25
    assert_contains "$output" '0 wrong'
}

@test "each kind of value is copied at the call, and shown safely" {
    compile kinds values/kinds.c
    local options name
    for name in find rename_owner echo scribble copy wide outer depth leave; do options+=(-a "$name"); done
    record "${options[@]}" ./kinds
    assert_status 0
    assert_line 'scribble(text="abc")'
    assert_line 'scribble(text="Xbc")'
    local escaped='"\x1b[2J\"\\\n\xff\xe2\x80\xae é"'
    assert_line "echo(text=$escaped) = $escaped"
    assert_line 'copy(account={owner="ann", balance=5}, number={whole=1065353216, real=1}) = {owner="ann", balance=1065353221}'
    assert_line 'wide(four=[1, 2, 3, 0.1], point={real=1.5, imag=-2}, limit=-inf) = [2, 4, 6, 0.2]'
    assert_values wide '[{"four":[1,2,3,0.1],"point":{"real":1.5,"imag":-2},"limit":"-inf"},[2,4,6,0.2]]'
    assert_equal "$(grep -c $'\033' calls.json)" 0

    # A tail callee returns the result, and its own calls get none.
    assert_line 'outer(n=1) {'
    assert_line '} outer = 6'
    assert_equal "$(jq -c 'select(.name == "inner") | has("args") or has("result")' calls.json | xargs)" 'false false'
    assert_equal "$(jq -c 'select(.name == "depth") | [.args.n, .result]' calls.json | xargs)" '[0,10] [1,20] [2,30]'
    assert_values leave '[{"code":9},null]'

    # Only equal calls fold.
    assert_line '... last 2 lines, 996 more times'
    assert_equal "$(grep -o '^find(id=[0-9]*)' trace.txt | xargs)" 'find(id=1) find(id=0) find(id=1) find(id=2)'
}

@test "a crash shows the values that led to it" {
    compile kinds values/kinds.c
    record -a find -a rename_owner ./kinds crash
    assert_status 139
    assert_contains "$stderr" 'find(id=404) = NULL'
    assert_contains "$stderr" 'rename_owner(account=NULL, owner="eve")'
    assert_equal "$(jq -c 'select(.name == "rename_owner" and .finished == false) | .args' calls.json)" \
        '{"account":"0x0","owner":"eve"}'
}

@test "values go with timestamps, into slow and chrome" {
    compile keys values/keys.c
    profile --times -a get ./keys 20
    assert_contains "$(bounded cygreport --format slow --focus get --top 1 out/cygdata.*)" 'get(key="slow", fails=0) = 0'
    assert_equal "$(bounded cygreport --format chrome out/cygdata.* |
        jq -c '[.traceEvents[] | select(.name == "get" and .args.key == "key4") | .args]')" \
        '[{"key":"key4","fails":1,"result":-1}]'
    bounded cygreport --format chrome -o timeline.json out/cygdata.*
    assert_equal "$(stat -c %a timeline.json)" 600 'the mode of a file with values'
}

@test "each of many calls has its own values, also in the part that is kept" {
    compile keys values/keys.c
    local keys='[.[] | select(.name == "get" and .args)] | reverse | to_entries'
    local fits='(39999 - .key) as $i | .value | .result == -.args.fails and (.args.key | startswith("key") | not)
        or (.args.key == "key\($i)" and .result == (if $i % 4 == 0 then -1 else 0 end))'
    record -a get ./keys 40000
    assert_equal "$(jq -sc "$keys | [length, all($fits)]" calls.json)" '[40000,true]'
    record --keep-last 1ms -a get ./keys 40000
    assert_equal "$(jq -sc "$keys | [length > 0, all($fits)]" calls.json)" '[true,true]'
}

@test "classes of C++, from gcc and clang" {
    local cut
    cut=$(printf 'x%.0s' {1..200})
    for COMPILER in g++ clang++; do
        compile classes values/classes.cc -std=c++17
        record -a greet -a mixed -a late -a 'Derived::*' ./classes
        assert_values greet '[{"by_value":"short","by_reference":"a zero\u0000 inside","view":"view"},'"$(in_memory '"shorta zero\u0000 insideview"')]"
        assert_contains "$(cat trace.txt)" "greet(by_value=\"$cut\"..., by_reference=\"\", view=\"\")"
        # On arm64, compilers disagree on whether an empty class takes a register.
        local owner='{id=1}' derived='{low=2, high=3}'
        [[ $MACHINE == x86_64 ]] || owner='?'
        [[ $MACHINE == x86_64 || $COMPILER == g++ ]] || derived='?'
        assert_line "mixed(arg1={}, owner=$owner, derived=$derived, mode=WRITE, last=4) = 210"
        assert_line 'late(a=1, b=2, c=3, d=4, e=5, f=6, text="seventh") = 28'
        assert_equal "$(jq -c 'select(.args.factor) | [(.args | keys_unsorted), .result]' calls.json)" \
            '[["this","factor"],50]'
    done
    strip --strip-debug classes
    record -a 'std::string greet(std::string a, const std::string &b, std::string_view c)' ./classes
    assert_values greet '[{"a":"short","b":"a zero\u0000 inside","c":"view"},'"$(in_memory '"shorta zero\u0000 insideview"')]"
}

@test "a class that only looks plain is shown right, or as unknown" {
    COMPILER=g++ compile lookalikes values/lookalikes.cc -std=c++17 -O0
    record -a assigned -a offset -a keyed -a gapped ./lookalikes
    assert_values assigned '[{"from":{"id":1},"step":2},'"$(in_memory '{"id":3}')]"
    assert_values keyed '[{"from":{"id":4},"step":5},{"id":9}]'
    # On x86-64, a result in memory would move the arguments along.
    assert_values offset "[{\"id\":$(by_machine null 3)},null]"
    assert_values gapped "[$(by_machine '{"pair":null,"step":null}' '{"pair":{"low":1,"high":2},"step":3}'),6]"
    COMPILER=clang++ compile lookalikes values/lookalikes.cc -std=c++17 -O0
    record -a flexible ./lookalikes
    assert_values flexible '[{"head":null,"step":null},3]'
}

@test "JSON keeps values that share a name, and has nothing that drives a terminal" {
    COMPILER=clang++ compile lookalikes values/lookalikes.cc -std=c++17 -O0
    record --times -a 'total*' -a quoted ./lookalikes
    assert_values 'int total' '[{"both":{"id":1,"id#2":2},"terms":3,"terms#2":4},9]'
    assert_contains "$(cat calls.json)" '"text": "\u003c\u007f\u009b\u2028\udb40\udc01é"'
    assert_equal "$(bounded cygreport --format chrome out/cygdata.* |
        jq -c '.traceEvents[].args | select(.text) | [.result, .return]')" '[1,61]'
    assert_equal "$(bounded cygreport --format values --focus quoted out/cygdata.* |
        rows_of return | awk 'NF { print $NF }')" 61
}

@test "a &str of Rust" {
    compile words values/words.rs
    record -a words::weigh ./words
    assert_equal "$(jq -c 'select(.args) | .args' calls.json | tail -n 1)" '{"before":-1,"word":"größe","after":7}'
    rustc --edition 2021 -g -o words "$PROGRAMS/values/words.rs"
    record -a words::weigh ./words
    assert_values words::weigh '[{"before":-1,"word":"ab","after":7},203]'
    # What a closure captures comes first, and is not among its parameters.
    record -a 'words::main::*' -a words::crowded ./words
    assert_values words::main:: '[{"left":null,"right":null},null]'
    # On x86-64 the word finds just one register left.
    assert_values words::crowded '[{"a":1,"b":2,"c":3,"d":4,"e":5,'"$(
        by_machine '"word":null,"last":null' '"word":"six","last":7'
    )},25]"
}

@test "types come from a separate debug file, and without one the summary shows a prototype" {
    compile kinds values/kinds.c
    objcopy --only-keep-debug kinds kinds.debug
    objcopy --strip-debug --add-gnu-debuglink=kinds.debug kinds
    record -a outer ./kinds
    assert_values outer '[{"n":1},6]'
    rm kinds.debug
    record -a outer -a absent ./kinds
    assert_values outer '[null,null]'
    assert_contains "${stderr//$'\n'/ }" "give a prototype, as in -a 'int outer("
    assert_contains "$stderr" "-a 'absent' matched nothing"
    assert_refused 2 'record with -a' cygreport --format values out/cygdata.*
}

@test "a bad prototype is refused before anything runs" {
    assert_refused 125 "column 28 of the prototype, at 'flag_t flags)'" \
        cyglaunch -a 'int open(const char *path, flag_t flags)' touch ran
    assert_refused 125 '--args needs probes' cyglaunch -S -a main touch ran
    [[ ! -e ran ]]
}

@test "the C library's file calls are those that strace shows" {
    mkdir -p tree/folder
    touch tree/file tree/folder/inner
    ln -s nowhere tree/link
    record -a 'int statx(int folder, const char *path)' -a 'ssize_t readlink(const char *path)' \
        -a 'size_t strlen(const char *text)' ls -lR tree missing
    bounded strace -o strace.txt -e trace=statx,/^readlink ls -lR tree missing &>/dev/null || true
    assert_equal "$(jq -r 'select(.args.path) | "\(.args.path) \(.result)"' calls.json)" \
        "$(sed -nE 's/^[a-z]+\([^"]*"([^"]*)".* = (-?[0-9]+).*/\1 \2/p' strace.txt)"
    assert_contains "$(cat trace.txt)" 'path="missing") = -1'
    # strlen is chosen for the processor, at run time.
    assert_contains "$(cat trace.txt)" '(text="nowhere") = 7'
}

@test "the values format finds hot and slow keys among many, and marks bounds" {
    compile keys values/keys.c
    profile --times -a get ./keys 40000
    bounded cygreport --format values --top 2 out/cygdata.* >values.txt
    assert_equal "$(rows_of key <values.txt | awk '{ print $1, $NF }' | head -n 2 | xargs)" '4,000 hot >=4,000 late'
    assert_contains "$(rows_of key <values.txt)" 'too many values to count them all'
    assert_contains "$(rows_of 'key, by time' <values.txt | head -n 1)" '"slow"'
    assert_equal "$(rows_of result <values.txt | awk 'NF { print $1, $2, $NF }' | xargs)" '30,000 75.0% 0 10,000 25.0% -1'
}

@test "bad pointers are shown as addresses, and the program cannot tell" {
    compile bad_pointers values/bad_pointers.c
    record -a take ./bad_pointers once
    assert_equal "$output" ok
    assert_equal "$(jq -r 'select(.name == "take") | .args | "\(.what): \(.text | sub("^0x[0-9a-f]{8,12}$"; "address"))"' calls.json)" \
        "$(printf '%s\n' 'null: 0x0' 'small: 0x8' 'wild: 0xdeadbeefdeadbeef' 'mapped: here' \
            'unmapped: address' 'mapped again: again' 'unmapped by number: address' 'allocated: block' \
            'freed: address' 'across two mappings: across' 'unterminated: acr...' 'protected: address' \
            'at the end: ac' 'in a file: file' 'past the file: address' 'truncated: address')"
    record -a take ./bad_pointers unseen
    assert_equal "$output" ok
    assert_contains "$(cat trace.txt)" 'take(what="unmapped unseen", text=0x'
}
