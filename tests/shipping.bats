# What gets installed: the programs, their manuals and their completions.
load helpers

COMMANDS=(cyglaunch cygreport cyg-resolve)

help_options() {
    "$1" --help | sed -nE 's/^  ((-.), |    )(--[a-z-]+).*/\2 \3/p' | grep -oe '-[^ ]*' | sort
}

# The options that head a paragraph of the rendered page.
manual_options() {
    mandoc -Tascii "$ROOT/man/$1.1" | sed 's/.\x08//g' |
        sed -nE 's/^ {5,7}((-.), )?(--[a-z-]+)([ =[].*)?$/\2 \3/p' | grep -oe '-[^ ]*' | sort -u
}

@test "each manual and --help name the same options" {
    for command in "${COMMANDS[@]}"; do
        assert_contains "$(help_options "$command")" --version
        diff <(help_options "$command") <(manual_options "$command")
    done
}

@test "--help fits a terminal, and --version agrees with the change logs" {
    local version
    version=$(sed -n '/^## [0-9]/{s/^## //p;q}' "$ROOT/CHANGELOG.md")
    assert_contains "$(head -n 1 "$ROOT/debian/changelog")" "($version)"
    for command in "${COMMANDS[@]}"; do
        (($("$command" --help | wc -L) <= 80))
        assert_equal "$("$command" --version)" "$command $version"
    done
}

@test "the manuals pass mandoc's lint, and have examples" {
    for page in "$ROOT"/man/*.[1-7]; do
        # Whether other pages are found depends on the machine.
        assert_equal "$(mandoc -Tlint "$page" 2>&1 | grep -vE 'referenced manual not found|mandoc\.db')" ''
        grep -qiE '^\.Sh EXAMPLES' "$page"
    done
}

@test "make install gives working programs, and make uninstall takes all away" {
    local make=(make -s -C "$ROOT" BUILD="${BUILD#"$ROOT"/}" DESTDIR="$PWD/the root" PREFIX=/opt/cyg)
    local prefix="$PWD/the root/opt/cyg"
    "${make[@]}" install
    for command in "${COMMANDS[@]}"; do
        [[ -x $prefix/bin/$command && -s $prefix/share/man/man1/$command.1 ]]
        [[ -s $prefix/share/bash-completion/completions/$command ]]
    done
    [[ -s $prefix/include/cyg-profile.h && -s $prefix/share/zsh/site-functions/_cyglaunch ]]

    compile calls launch_calls.c
    PATH=$prefix/bin:$PATH profile ./calls
    assert_calls inner 30

    "${make[@]}" uninstall
    assert_equal "$(find "$prefix" -type f)" ''
}

# completed SHELL LINE: the line after a Tab.
completed() {
    bounded python3 "$ROOT/tests/press_tab.py" "$1" "$ROOT/completions" "$2"
}

@test "bash and zsh complete options, values and the profiled program's own words" {
    mkdir folder
    touch foil cygdata.12
    for shell in bash zsh; do
        assert_equal "$(completed $shell 'cyglaunch --sample-o')" 'cyglaunch --sample-only'
        assert_equal "$(completed $shell 'cyglaunch --breakpoints=a')" 'cyglaunch --breakpoints=all'
        assert_contains "$(completed $shell 'cyglaunch -o fo')" 'cyglaunch -o folder'
        assert_equal "$(completed $shell 'cyglaunch -t -F 99 sha256s')" 'cyglaunch -t -F 99 sha256sum'
        assert_equal "$(completed $shell 'cyglaunch -o x cat foi')" 'cyglaunch -o x cat foil'
        assert_equal "$(completed $shell 'cygreport --format callg')" 'cygreport --format callgrind'
        assert_equal "$(completed $shell 'cygreport cygd')" 'cygreport cygdata.12'
        assert_equal "$(completed $shell 'cyg-resolve --vers')" 'cyg-resolve --version'
    done
}

@test "the Debian package asks for every package that the build needs" {
    local package
    while read -r package _; do
        # Debian implies these.
        [[ $package == @('#'|gcc|libc6-dev|binutils) ]] || grep -q "^ $package,\$" "$ROOT/debian/control" ||
            fail "debian/control lacks $package"
    done <"$ROOT/packages/build.txt"
}
