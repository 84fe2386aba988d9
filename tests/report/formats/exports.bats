#!/usr/bin/env bats
# Each export is opened by its real reader, whose figures must equal those of the JSON report.

load ../../helpers
load ../../exports

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl

setup_file() {
    install_readers
}

# ours FIELD: "FIGURE NAME" for each function where it is not zero, sorted.
ours() {
    json '.functions | group_by(.name)[] | [(map(.[$field]) | add), .[0].name] | select(.[0] > 0) | join(" ")' \
        --arg field "$1" | sort
}

# assert_self_times FIGURES: they are ours, but for rounding each timestamp to a nanosecond.
assert_self_times() {
    assert_json '($theirs | split("\n") | map(split(" ") | {(.[1]): (.[0] | tonumber)}) | add) as $ns | .calls as $slack
        | all(.functions[] | select(.self_ns); .self_ns - ($ns[.name] // 0) | fabs <= $slack)' --arg theirs "$1"
}

# callgrind_figures EVENT [OPTION]...: the same from callgrind_annotate, which must not complain.
# A sample may fall in a function of the C library that has aliases, so those are cut off.
callgrind_figures() {
    bounded callgrind_annotate --show="$1" --threshold=100 --auto=no --show-percs=no "${@:2}" callgrind 2>&1 |
        sed -nE '/WARNING|uninitialized/p; /:\[root\]/d; s/^ *([1-9][0-9,]*) +[^: ]+:/\1 /p' |
        sed -E 's/( \[[^ ]*\+0x[0-9a-f]+\])? \[[^ ]*\]+$//; :comma; s/^([0-9]+),/\1/; t comma' |
        awk '{ figure = $1; sub(/^[^ ]* /, ""); sub(/ or .*/, ""); sums[$0] += figure }
             END { for (name in sums) printf "%.0f %s\n", sums[name], name }' | sort
}

pprof() {
    HOME=$PWD bounded go tool pprof -nodefraction=0 -nodecount=0 "$@" pprof
}

# pprof_figures TYPE COLUMN UNIT: the same from pprof. Column 1 is flat, and 4 is cumulative.
pprof_figures() {
    pprof -top -noinlines -sample_index="$1" -unit="$3" | sed '1,/flat%/d' |
        awk -v column="$2" '{ figure = $column; sub(/[a-zA-Z]+$/, "", figure); $1 = $2 = $3 = $4 = $5 = ""
                              sub(/^ +/, ""); sub(/ or .*/, ""); if (figure != 0) print figure, $0 }' | sort
}

# gprof_calls PROGRAM FILE: "CALLS NAME from CALLER:CALLS..." for each function.
gprof_calls() {
    bounded gprof -b -q "$1" "$2" |
        awk '/^-/ { callers = ""; below = 0; next } /^Index/ { exit }
             /^\[/ { if (NF == 7) print $5, $6, "from" callers; below = 1 }
             !below && NF > 2 && /]$/ { callers = callers " " $(NF - 1) ":" $(NF - 2) }' | sort
}

@test "callgrind_annotate has the whole total of a function that is called and also starts a stack" {
    gcc -O1 -pthread -o both -x c - <<<'#include <pthread.h>
        __attribute__((noinline)) void *work(void *p) { for (volatile int i = 0; i < 999999; i++); return p; }
        int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); work(0); return pthread_join(t, 0); }'
    profile --times ./both
    export_as callgrind
    assert_equal "$(callgrind_figures ns --inclusive=yes | grep ' work$')" "$(ours total_ns | grep ' work$')"
}

@test "callgrind_annotate shows our self and total times, calls and lines" {
    compile_orders
    profile ./orders 10
    export_as callgrind
    assert_equal "$(callgrind_figures ns)" "$(ours self_ns)"
    assert_equal "$(callgrind_figures Samples)" "$(ours self_samples)"
    assert_equal "$(callgrind_figures ns --inclusive=yes)" "$(ours total_ns)"
    run -0 callgrind_annotate --tree=calling --threshold=100 callgrind
    assert_contains "$(tr -d , <<<"$output" | grep 'PROGRAM TOTALS')" "$(json '[.functions[].self_ns] | add') (100.0%)"
    assert_contains "$output" ':descend (600x)'
    assert_contains "$output" ':spin (300x)'
    assert_contains "$(grep -A1 'spin(100000 \* effort);' <<<"$output")" ':spin (300x)'
}

@test "callgrind carries timestamps, or calls where there is no time" {
    compile_orders
    profile --times ./orders
    export_as callgrind
    assert_equal "$(callgrind_figures ns)" "$(ours self_ns)"
    # The total of a function with no caller is a sum, of parts that were each rounded to 1 ns.
    called() { grep -vE ' (main|ship|_.*|frame_dummy)$'; }
    assert_equal "$(callgrind_figures ns --inclusive=yes | called)" "$(ours total_ns | called)"
    profile -F 0 ./orders
    export_as callgrind
    assert_equal "$(callgrind_figures Calls)" "$(ours calls)"
    assert_contains "$(callgrind_figures Calls --inclusive=yes)" '1200 descend'
}

@test "callgrind keeps two functions of one name apart" {
    compile_orders -g0
    objcopy --redefine-sym leak=twin orders
    objcopy --redefine-sym borrow=twin orders
    profile -F 0 ./orders
    export_as callgrind
    assert_equal "$(callgrind_annotate --threshold=100 callgrind | awk '/:twin / { print $1 }' | xargs)" '200 7'
}

@test "pprof shows our times, samples, calls, lines and threads" {
    compile_orders
    profile ./orders 10
    export_as pprof
    assert_equal "$(pprof_figures cpu 1 ns)" "$(ours self_ns)"
    assert_equal "$(pprof_figures cpu 4 ns)" "$(ours total_ns)"
    assert_equal "$(pprof_figures samples 1 count)" "$(ours self_samples)"
    assert_equal "$(pprof_figures calls 1 count)" "$(ours calls)"
    assert_contains "$(pprof -top -lines)" 'orders.c:'
    assert_contains "$(pprof -top)" 'Type: cpu'
    assert_contains "$(pprof -tags)" "$(json '.threads | max_by(.samples).tid')"
    profile --times ./orders
    export_as pprof
    assert_self_times "$(pprof_figures time 1 ns)"
    export_as pprof --focus ship
    assert_equal "$(pprof_figures calls 1 count)" $'1 ship\n100 price\n100 spin'
}

@test "with more paths than a tree holds, late work keeps its path and pprof its counts" {
    compile app exports/many_paths.c
    profile -F 0 ./app
    export_as folded
    assert_equal "$(awk '{ sum += $NF } END { print sum }' folded)" "$(json .calls)"
    grep -qF ';[other] ' folded
    late=$(awk '$1 == "main;work;step" { print $2 }' folded)
    ((late > 99000)) || fail "only ${late:-0} of 100000 calls have their path"
    export_as pprof
    assert_equal "$(pprof_figures calls 1 count)" "$(ours calls)"
}

@test "flamegraph.pl and speedscope show our totals for folded stacks" {
    compile_orders
    profile ./orders 10
    export_as folded
    microseconds=$(json '[.functions[].self_ns] | add / 1000 | floor')
    assert_contains "$(perl "$FLAMEGRAPH" folded 2>&1 | tr -d ,)" "<title>all ($microseconds samples 100%)"
    export_as folded --weight samples
    reader speedscope.js folded >read.json
    assert_equal "$(jq .total read.json)" "$(json .samples)"
    assert_equal "$(jq -r '.self | to_entries[] | "\(.value) \(.key | sub(" or .*"; ""))"' read.json | sort)" \
        "$(ours self_samples)"
}

@test "folded stacks follow --weight, --focus, --depth and --reverse" {
    compile_orders
    profile ./orders
    export_as folded --weight calls --focus descend
    assert_equal "$(<folded)" $'descend 800\ndescend;price 200\ndescend;price;spin 200'
    export_as folded --weight calls --focus descend --depth 2
    assert_equal "$(<folded)" $'descend 800\ndescend;price 400'
    export_as folded --weight calls --inside ship --reverse
    assert_equal "$(sort folded)" $'price;ship 100\nship 1\nspin;price;ship 100'
    export_as folded --weight calls --focus price --reverse --depth 2
    assert_equal "$(sort folded)" $'price;descend 200\nprice;ship 100'
}

@test "Chromium's trace engine shows our calls, nesting and self times" {
    compile_orders
    profile --times ./orders
    export_as chrome
    reader trace_engine.js chrome >read.json
    theirs() { jq -r --arg field "$1" '.functions | to_entries[] | "\(.value[$field]) \(.key)"' read.json | sort; }
    assert_equal "$(theirs calls)" "$(ours calls)"
    assert_self_times "$(theirs self_ns)"
    assert_equal "$(jq -cS .functions.price.callers read.json)" '{"descend":200,"ship":100}'
    assert_equal "$(jq -c '[.threads[] | select(.name == "orders").tid] | sort' read.json)" \
        "$(json '[.threads[].tid] | sort' -c)"

    export_as chrome --focus price --depth 1
    assert_equal "$(jq -c '[.traceEvents[] | select(.ph == "B").name] | [unique, length]' chrome)" '[["price"],300]'
    bounded cygreport --format chrome -o merged out/cygdata.* "$(cp out/cygdata.* copy && echo copy)"
    assert_equal "$(jq '[.traceEvents[] | select(.ph == "B").pid] | unique | length' merged)" 2
}

@test "gprof's counts for an ordinary build equal those of a -pg build" {
    for layout in -pie -no-pie; do
        compile_orders $layout -fno-inline -fno-optimize-sibling-calls
        compile profiled exports/orders.c $layout -fno-inline -fno-optimize-sibling-calls -pg
        bounded ./profiled
        profile ./orders 5
        export_as gmon
        assert_contains "$(gprof_calls orders gmon)" '200+600 descend'
        assert_equal "$(gprof_calls orders gmon | grep -vE 'tm_clones|frame_dummy|dtors')" "$(gprof_calls profiled gmon.out)"
        bounded gprof -b -p orders gmon | awk '$NF == "spin" { print $3 }' >seconds
        assert_json '(named("spin").self_ns / 1e9 - $seconds[0]) | fabs < 0.008' --slurpfile seconds seconds
    done
}

@test "gmon.out carries counts past 32 bits and bins past 16" {
    compile app exports/hot_call.c
    profile ./app
    copies=()
    for ((i = 0; i < 4000; i++)); do
        copies+=(out/cygdata.*)
    done
    load_profile "${copies[@]}"
    assert_json 'named("burn").self_ns / 1e9 * 997 > 4 * 65536'
    bounded cygreport --format gmon -o gmon "${copies[@]}"
    bounded gprof -b -p app gmon >flat
    assert_equal "$(awk '$NF == "tick" { print $4 }' flat)" 40000000000
    assert_json '(named("burn").self_ns / 1e9 - $seconds) | fabs < 0.02' \
        --argjson seconds "$(awk '$NF == "burn" { print $3 }' flat)"
}

@test "cygprof has the function of each entry and the site of each exit" {
    compile_orders
    profile ./orders
    export_as cygprof
    assert_equal "$(od -An -v -w8 -tx8 cygprof | sed -E 's/^ 0*/0x/')" \
        "$(awk '{ print $1 == "+" ? $3 : $4 }' out/cyglog.*)"
    assert_equal "$(stat -c %s cygprof)" "$(json '.calls * 16')"
}

@test "the order is that of first calls, or puts hot callees after their callers" {
    compile_orders
    profile -F 0 ./orders
    export_as order
    assert_equal "$(grep -vE '^_|tm_clones|frame_dummy' order | xargs)" \
        'main descend price spin sort compare borrow reserve leak ship'
    export_as order --order c3
    assert_contains "$(xargs <order)" 'main descend price spin'
    assert_contains "$(xargs <order)" 'sort compare'
    assert_equal "$(sort order)" "$(json '.functions[].symbol' | sort)"
}

@test "relinking with the order at least halves the pages of code that run, with lld and gold" {
    # One function in sixteen runs, as in a large program's start-up.
    {
        echo 'volatile long sink;'
        printf 'void f%d(void) { __asm__(".fill 250, 1, 0x90"); sink++; }\n' {0..1599}
        echo 'int main(void) {'
        printf 'f%d();\n' {0..1599..16}
        echo '}'
    } >large.c
    compile large.o large.c -c -O1 -g0 -fno-inline -ffunction-sections
    compile pages.so exports/text_pages.c -shared -fPIC
    for linker in lld:symbol gold:section; do
        gcc -fuse-ld="${linker%:*}" -o large large.o
        profile ./large
        export_as order --linker "${linker%:*}"
        gcc -fuse-ld="${linker%:*}" "-Wl,--${linker#*:}-ordering-file=order" -o ordered large.o
        before=$(bounded env LD_PRELOAD=./pages.so ./large 2>&1)
        after=$(bounded env LD_PRELOAD=./pages.so ./ordered 2>&1)
        ((after > 0 && after * 2 <= before)) || fail "$linker: $before pages, then $after"
    done
}

@test "gold's order names the sections of main, constructors and static initializers" {
    for compiler in g++ clang++; do
        COMPILER=$compiler compile app.o exports/calls.cc -c -fno-inline -ffunction-sections
        g++ -o app app.o
        profile ./app
        export_as order --linker gold
        readelf -SW app.o | grep -oP ' \K\.text\.\S+' >sections
        grep -q startup sections
        assert_equal "$(grep -vxFf order sections)" '' "sections of $compiler that are missing"
    done
}

@test "a histogram's bins add up, and follow --module, --range, --bin and --top" {
    compile_orders
    profile -S ./orders 20
    sum() { tr -d , <histogram | awk '/^ *0x/ { sum += $2 } END { print sum }'; }
    export_as histogram
    assert_equal "$(sum)" "$(json .samples)"
    read -r start size _ < <(nm -S orders | grep ' spin$')
    export_as histogram --module orders --range "$start+$size" --bin 4
    assert_equal "$(sum)" "$(json 'named("spin").self_samples')"
    assert_contains "$(<histogram)" 'in bins of 4 bytes'
    range=$(printf '0x%x-0x%x' "0x$start" $((0x$start + 0x$size)))
    export_as histogram --module '*/orders' --range "$range" --bin 0x1000
    assert_equal "$(awk '/^ *0x/ { print $1, $NF }' histogram)" "$range spin"
    export_as histogram --module orders --bin 1 --top 1
    assert_equal "$(grep -c '^ *0x' histogram)" 1
    export_as histogram --range 1-2
    assert_contains "$(<histogram)" 'No sample fell'
}

@test "a histogram shows generated code, which has no file" {
    compile app sampling/generated.c
    profile -S ./app
    export_as histogram --module '[jit]'
    assert_equal "$(tr -d , <histogram | awk '/^ *0x/ { sum += $2 } END { print sum }')" \
        "$(json '[.functions[] | select(.module == "[jit]").self_samples] | add')"
    grep -q '^ *0x' histogram
}

@test "heap sites are ranked by each key, with lines, and merge under --depth" {
    compile_orders
    profile --heap ./orders
    line=$(grep -n 'the allocation' "$PROGRAMS/exports/orders.c" | cut -d: -f1)
    first() { grep -A1 '^ *1 ' heap | tr -d , | xargs; }
    export_as heap
    assert_contains "$(first)" "7000 7 7000 7 reserve orders.c:$line leak orders.c:"
    for key in bytes count; do
        export_as heap --sort $key
        assert_contains "$(first)" "0 0 10000000 200 reserve orders.c:$line borrow"
    done
    export_as heap --sort peak
    assert_contains "$(first)" '100.0% 100.0% 0 0 10000000 200 50000 reserve'
    export_as heap --depth 1 --top 1 --focus reserve
    assert_contains "$(first)" '7000 7 10007000 207 reserve'
    export_as heap --focus leak
    assert_contains "$(<heap)" '1 site, ranked by live bytes'
    assert_refused 2 'live, bytes, count or peak' cygreport --format heap --sort self out/cygdata.*
}

@test "pprof, callgrind and folded carry the heap" {
    compile_orders
    profile --heap ./orders
    export_as pprof
    export_as callgrind
    export_as folded --weight bytes
    total() { awk '{ sum += $1 } END { print sum }'; }
    assert_equal "$(pprof_figures alloc_space 1 bytes | total)" "$(json .heap.bytes)"
    assert_equal "$(pprof_figures alloc_objects 1 count | total)" "$(json .heap.allocations)"
    assert_equal "$(pprof_figures inuse_space 1 bytes | total)" "$(json .heap.live_bytes)"
    assert_equal "$(callgrind_figures Bytes | total)" "$(json .heap.bytes)"
    assert_contains "$(callgrind_figures Live --inclusive=yes)" '7000 leak'
    assert_equal "$(awk '{ print $NF }' folded | total)" "$(json .heap.bytes)"
}

@test "hostile names stay text in every export" {
    compile_hostile
    profile --times --heap ./orders 10 $'\e[31m\n'
    for format in folded callgrind chrome order histogram heap html; do
        export_as $format --command-lines
        iconv -f UTF-8 -t UTF-8 $format >/dev/null
        assert_equal "$(LC_ALL=C.UTF-8 grep -c '[[:cntrl:]]' $format)" 0 "control characters in $format"
    done
    export_as pprof
    export_as folded --weight calls
    reader trace_engine.js chrome | jq -r '.functions | keys[]' >by_engine
    reader speedscope.js folded | jq -r '.self | keys[]' >by_speedscope
    pprof_figures calls 1 count | cut -d' ' -f2- >by_pprof
    callgrind_figures ns | cut -d' ' -f2- >by_callgrind
    for label in "${HOSTILE_LABELS[@]}"; do
        for file in by_engine by_pprof by_callgrind order; do
            grep -qxF -- "$label" $file || fail "$label is not in $file:" "$(<$file)"
        done
        grep -qxF -- "${label/;colon /:colon_}" by_speedscope
    done
    assert_contains "$(perl "$FLAMEGRAPH" folded 2>&1 | tr -d ,)" "<title>all ($(json .calls) samples 100%)"
}

@test "an export that cannot be made says what to do" {
    compile_orders
    profile -F 0 ./orders
    refused() { assert_refused 2 "$1" cygreport "${@:2}" out/cygdata.*; }
    refused 'record with --times' --format chrome
    refused 'record with --heap' --format heap
    refused 'without -F 0' --format histogram
    refused "no module matches 'nothing'" --format gmon --module nothing
    refused 'need --format histogram' --bin 16
    refused 'need --format order' --linker gold
    refused 'cannot be used with --focus' --format callgrind --focus main
    refused 'first-call, c3' --format order --order best
    refused 'is not a range in hex' --format histogram --range 10..20
    refused 'does not end after it starts' --format histogram --range 20-10
    profile -S ./orders 5
    refused 'without -S' --format cygprof
    refused 'without -S' --format order
    export_as order --order c3
    grep -qx spin order
    strip orders
    profile ./orders
    refused 'not stripped' --format order
}
