# shellcheck shell=bash
_tracemill() {
    local word=$2 before=$3 command=${COMP_WORDS[1]} first=2 words
    [[ $command == as ]] && command="as ${COMP_WORDS[2]}" first=3
    # Bash cuts --flag=value into three words.
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $word == = ]] && word=

    if ((COMP_CWORD < first)); then
        words=$(_tracemill_words "${COMP_WORDS[*]:1:COMP_CWORD-1}")
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        words=/file
    elif ! words=$(_tracemill_words "$command $before"); then
        words=/file
        [[ $word == -* ]] && words=$(_tracemill_words "$command")
    fi

    COMPREPLY=()
    case $words in
    /file) compopt -o default ;;
    /directory) compopt -o dirnames ;;
    *) mapfile -t COMPREPLY < <(IFS=' ' compgen -W "$words" -- "$word") ;;
    esac
}
complete -F _tracemill tracemill
