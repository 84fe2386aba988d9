# shellcheck shell=bash disable=SC2154 # _init_completion sets cur, prev, words and cword.
# Bash completion for cyglaunch, cygreport and cyg-resolve. The options come from each one's --help.

_cyglaunch_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$cur")
}

_cyglaunch_options() {
    _cyglaunch_offer -W "$("$1" --help 2>/dev/null | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')"
}

_cyglaunch() {
    # shellcheck disable=SC2034
    local cur prev words cword split i
    _init_completion -s || return

    # From the program's name on, the words are that program's to complete.
    for ((i = 1; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --)
            _command_offset $((i + 1))
            return
            ;;
        = | -[aFfxlpdo] | --args | --frequency | --function | --exclude | --library | --pid | --duration | --output)
            [[ ${COMP_WORDS[i + 1]} == = ]] || ((i++))
            ;;
        -*) ;;
        *)
            _command_offset $i
            return
            ;;
        esac
    done

    case $prev in
    -o | --output) _filedir -d ;;
    -p | --pid) _pids ;;
    -[aFfxld] | --args | --frequency | --function | --exclude | --library | --duration) ;;
    *)
        if [[ $prev == --breakpoints && $split == true ]]; then
            _cyglaunch_offer -W all
        elif [[ $cur == -* ]]; then
            _cyglaunch_options "$1"
        else
            _command_offset "$COMP_CWORD"
        fi
        ;;
    esac
}

_cygreport() {
    # shellcheck disable=SC2034
    local cur prev words cword split
    _init_completion -s || return
    if [[ $prev == --format ]]; then
        _cyglaunch_offer -W "$("$1" --help 2>/dev/null | sed -nE '/^Formats/,/^$/s/^  ([a-z]+) .*/\1/p')"
    elif [[ $cur == -* ]]; then
        _cyglaunch_options "$1"
    else
        _filedir
    fi
}

complete -F _cyglaunch cyglaunch
complete -F _cygreport cygreport cyg-resolve
