# Long names in the reports for people.
load ../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile shelves long_names.cc -std=c++17
    bounded cyglaunch -q -F 0 -o out ./shelves
}

# The name in the flat report's row that has this many calls.
name_with_calls() {
    bounded cygreport --format flat "$BATS_FILE_TMPDIR/out" | grep restock | sed -nE "s/^ *$1 +//p"
}

@test "long names are shortened and stay distinct, and --full-names has them whole" {
    local saved=("$BATS_FILE_TMPDIR"/out/cygreport.*.txt)
    (($(wc -L <"${saved[0]}") < 140))
    [[ $(name_with_calls 30) == *restock* && $(name_with_calls 30) != "$(name_with_calls 20)" ]]
    assert_contains "$(bounded cygreport --full-names "$BATS_FILE_TMPDIR/out")" \
        'std::vector<double, std::allocator<double> >'
}

@test "each of two look-alike names can be pasted into --focus and -f, at any width" {
    local columns calls name
    for columns in '' 70 36; do
        for calls in 30 20; do
            name=$(COLUMNS=$columns name_with_calls $calls)
            load_profile --focus "$name" "$BATS_FILE_TMPDIR/out"
            assert_equal "$(json '[.functions[].calls] | join(" ")')" $calls "$name"
            profile -F 0 -f "$name" "$BATS_FILE_TMPDIR/shelves"
            assert_equal "$(json .calls)" $calls "$name"
        done
    done
}
