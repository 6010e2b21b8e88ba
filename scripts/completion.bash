# Bash completion for pgtally and pgtally-run. The programs list their own commands and options.

_pgtally() {
    local current=$2 previous=$3 program=("${1/#\~/$HOME}") first=1
    if [[ ${1##*/} == pgtally ]] && ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} != help ]]; then
        program+=("${COMP_WORDS[1]}")
        first=2
    fi
    # What follows a sweep's "--" goes to the runner.
    if [[ ${program[1]:-} == sweep && " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        program[1]=run
    fi
    # Bash splits --option=value into three words.
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    elif [[ $current == = ]]; then
        current=
    fi

    local word value options=() operands=() choices=() wants_value=
    while read -r word value; do
        if [[ $word == "$previous" && $word == -* && -n $value ]]; then
            wants_value=yes
            [[ $value != *'|'* ]] || IFS='|' read -ra choices <<<"$value"
        elif [[ $word == --* ]]; then
            options+=("$word")
        elif [[ $word != -* ]]; then
            operands+=("$word")
        fi
    done < <("${program[@]}" --help=words 2>/dev/null)

    if [[ $previous == --vary && ${program[1]:-} == sweep ]]; then
        mapfile -t choices < <("${program[0]}" run --help=words | sed -n 's/^--\([^ ]*\).*/\1=/p')
        compopt -o nospace 2>/dev/null
    elif [[ -z $wants_value && $current == -* ]]; then
        choices=("${options[@]}")
    elif [[ -z $wants_value ]] && [[ $COMP_CWORD == "$first" || $previous == help ]]; then
        choices=("${operands[@]}")
    fi
    # With no match, "-o default" falls back on file names.
    mapfile -t COMPREPLY < <(compgen -W "${choices[*]}" -- "$current")
}

complete -o default -F _pgtally pgtally pgtally-run
