# shellcheck shell=bash disable=SC2154 # bats sets status, output and stderr.
# Builds a program of tests/programs/hazards in several ways, and profiles it in several modes.
# HAZARD_BUILDS and HAZARD_MODES narrow the matrix, and HAZARD_REPEAT repeats each run.
# To keep it short, --counts is tried on all builds only if HAZARD_MODES names it.

HAZARDS=$PROGRAMS/hazards
ALL_BUILDS='O0 O2 static cet lld'
# shellcheck disable=SC2034
DYNAMIC_BUILDS='O0 O2 cet lld'

# build_hazard BUILD NAME [FLAG]...: makes ./NAME, from NAME.c or NAME.cc, and NAME.S if it exists.
build_hazard() {
    local build=$1 name=$2 c=gcc cc=g++ flags=()
    shift 2
    case $build in
    O0) flags=(-O0) ;;
    static) flags=(-Os -static) ;;
    cet) flags=("$PROTECT_BRANCHES" -no-pie) ;;
    lld) c=clang cc=clang++ flags=(-fuse-ld=lld) ;;
    static-pie) flags=(-static-pie) ;;
    musl) c=musl-gcc ;;
    musl-static) c=musl-gcc flags=(-static) ;;
    esac
    [[ ! -e $HAZARDS/$MACHINE/$name.S ]] || flags+=("$HAZARDS/$MACHINE/$name.S")
    if [[ $* == *-Llib* ]]; then
        mkdir -p lib
        COMPILER=$c compile lib/libfirst.so hazards/library.c -shared -fPIC
        COMPILER=$c compile lib/libsecond.so hazards/library.c -shared -fPIC -DNAME=second -DNUMBER=2
        flags+=("-Wl,-rpath,$PWD/lib")
    fi
    if [[ -e $HAZARDS/$name.cc ]]; then
        COMPILER=$cc compile "$name" "hazards/$name.cc" "${flags[@]}" "$@"
    else
        COMPILER=$c compile "$name" "hazards/$name.c" "${flags[@]}" "$@"
    fi
}

# [LIBC_PROBED=true] assert_as_stated: profile.json has the arcs that the program wrote to $stderr.
assert_as_stated() {
    local differences
    differences=$(jq -r --arg stated "$stderr" --argjson libc "${LIBC_PROBED:-false}" \
        -f "$HAZARDS/compare.jq" profile.json)
    [[ -z $differences ]] || fail "$differences" "$(grep -v '^expect ' <<<"$stderr")"
}

# [STATUS=0] [OPTIONS=...] check_hazard MODE PROGRAM [ARG]...
check_hazard() {
    local mode=$1 options
    shift
    read -ra options <<<"${OPTIONS:-}"
    local -x HAZARD_SLOW
    case $mode in
    times) options+=(--times) ;;
    counts) options+=(--counts) ;;
    breakpoints) options+=(--breakpoints=all) HAZARD_SLOW=1 ;;
    esac
    LIMIT_SECONDS=${LIMIT_SECONDS:-30} profile_unchanged -q "${options[@]}" -- "$@"
    assert_status "${STATUS:-0}"
    assert_as_stated
}

# [BUILDS=...] [FLAGS=...] [THEN=COMMAND] hazard NAME [ARG]...
# The whole matrix, with one run for each ARG. COMMAND makes more assertions after each run.
hazard() {
    local name=$1 build mode argument flags round tried=
    shift
    read -ra flags <<<"${FLAGS:-}"
    for build in ${BUILDS:-$ALL_BUILDS}; do
        [[ -z ${HAZARD_BUILDS:-} || " $HAZARD_BUILDS " == *" $build "* || " $ALL_BUILDS " != *" $build "* ]] || continue
        build_hazard "$build" "$name" "${flags[@]}"
        local LIBC_PROBED=false
        [[ $build != *static* ]] || LIBC_PROBED=true
        for mode in ${HAZARD_MODES:-default times breakpoints counts}; do
            [[ $mode != breakpoints || $build == O2 ]] || continue
            [[ $mode != counts || ${HAZARD_MODES:-} || $build == O2 || $build == *static* || $build == musl ]] || continue
            for argument in "${@:-}"; do
                for ((round = 1; round <= ${HAZARD_REPEAT:-1}; round++)); do
                    echo "$name $argument: build $build, mode $mode, round $round"
                    check_hazard "$mode" "./$name" ${argument:+"$argument"}
                    ${THEN:-}
                    tried=true
                done
            done
        done
    done
    [[ $tried ]] || skip 'HAZARD_BUILDS and HAZARD_MODES leave nothing to run'
}
