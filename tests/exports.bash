# shellcheck shell=bash
# What the tests of the exports share.

READERS=$ROOT/tests/readers

# Names that mean something to a page, a shell, a terminal or one of the formats, and how they show.
HOSTILE_NAMES=('</script><img src=x onerror=alert(1)><!--<script>' $'two\nlines "quoted" \\ \'' 'semi;colon 12'
    $'\e[31mred\xff\xc2\x9b' '(7) ünï')
HOSTILE_LABELS=("${HOSTILE_NAMES[0]}" 'two\x0alines "quoted" \ '\' 'semi;colon 12'
    '\x1b[31mred\xff\xc2\x9b' '(7) ünï')

# Under a lock, because test files run side by side.
install_readers() {
    flock 9
    [[ $READERS/node_modules/.package-lock.json -nt $READERS/package-lock.json ]] ||
        (cd "$READERS" && npm ci --no-audit --no-fund --loglevel=error)
} 9<"$READERS/package-lock.json"

# reader SCRIPT [ARG]...
reader() {
    bounded node "$READERS/$1" "${@:2}"
}

# export_as FORMAT [OPTION]...: writes the recording in out/ to the file FORMAT.
export_as() {
    bounded cygreport --format "$@" -o "$1" out/cygdata.*
}

compile_orders() {
    compile orders exports/orders.c "$@"
}

# give_hostile_names BINARY
give_hostile_names() {
    local plain=(spin price descend compare sort) renames=() i
    for i in "${!plain[@]}"; do
        renames+=(--redefine-sym "${plain[i]}=${HOSTILE_NAMES[i]}")
    done
    objcopy "${renames[@]}" "$1"
}

compile_hostile() {
    compile orders exports/orders.c
    give_hostile_names orders
}
