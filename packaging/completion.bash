# shellcheck shell=bash
# Completion for gputap. It asks the command, so it knows each option that --help shows.

_gputap_words() {
    local gputap=$1 current=$2 previous=$3 command=${COMP_WORDS[1]}
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        "$gputap" --help | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p'
    elif [[ $current == -* ]]; then
        "$gputap" "$command" --help | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p'
    elif [[ $command == report && $previous =~ ^(-r|--report)$ ]]; then
        "$gputap" report --list --format csv | sed '1d; s/,.*//'
    elif [[ $previous =~ ^--?[a-zA-Z][a-z-]*$ ]]; then
        "$gputap" "$command" --help |
            sed -n "s/^  \(-., \|    \)\?$previous\(, --[a-z-]*\)\?\[\?=\([a-zA-Z0-9|]*|[a-zA-Z0-9]*\).*/\3/p"
    elif ((COMP_CWORD == 2)); then
        "$gputap" "$command" --help | grep -o '^Usage: .*\] [a-z]*|[a-z|]*' | sed 's/.* //'
    fi 2>/dev/null | tr '|' '\n'
}

_gputap() {
    local current=$2 previous=$3 index
    for ((index = 2; index < COMP_CWORD; index++)); do
        [[ ${COMP_WORDS[index]} == -- ]] || continue
        ((index + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return 0
    done
    # Bash makes three words of --format=csv.
    if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    mapfile -t COMPREPLY < <(compgen -W "$(_gputap_words "$1" "$current" "$previous")" -- "$current")
}

complete -o default -F _gputap gputap
