#!/usr/bin/env bats
# The page, driven in headless Chromium by tests/readers/page.js.

load ../../helpers
load ../../exports

setup_file() {
    install_readers
}

write_page() {
    bounded cygreport --format html -o page.html "$@" out/cygdata.*
}

# use_page SCENARIO [OPTION]...
use_page() {
    compile_orders
    profile "${@:2}" ./orders 5
    write_page
    load_profile --inline out
    reader page.js "$1" page.html profile.json
}

@test "clicking zooms and chooses, searching filters, and headings sort" {
    use_page mouse
}

@test "the keyboard reaches the graph, the search and the table" {
    use_page keyboard
}

@test "light and dark follow the system, and the button" {
    use_page themes
}

@test "the graph can be weighed by the heap" {
    use_page heap --heap
}

@test "the page works whatever was measured" {
    assert_contains "$(use_page everything -F 0)" descend
    assert_contains "$(use_page everything -S)" spin
    profile -S -F 1 true
    write_page
    assert_equal "$(reader page.js everything page.html profile.json)" 'Profile of true'
}

@test "hostile names and arguments stay text in the page" {
    compile_hostile
    profile --times ./orders 1 "${HOSTILE_NAMES[0]}"
    write_page --command-lines
    run -0 reader page.js everything page.html profile.json
    assert_contains "${lines[0]}" "${HOSTILE_NAMES[0]}"
    for label in "${HOSTILE_LABELS[@]}"; do
        grep -qxF -- "$label" <<<"$output" || fail "no row for $label"
    done
}
