# shellcheck shell=bash
# Completes the options of any Penstock program from its --help, and otherwise file names.
_penstock() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} candidates
    # Bash splits --option=value into three words.
    [[ $word == = ]] && word=
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $word == -* ]]; then
        candidates=$("$1" --help | sed -n 's/^  ....\(--[a-z-]*\).*/\1/p')
    elif [[ $option =~ ^--[a-z-]+$ ]]; then
        candidates=$("$1" --help | sed -n "s/^  ....$option=\([a-z]*|[a-z|]*\).*/\1/p" | tr '|' ' ')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${candidates:-}" -- "$word")
}
complete -o default -F _penstock pipe-write pipe-read meter offread uringcat mmapcat pipe-buffer pipe-top \
    pipe-parallel penstock-pipes penstock-offset penstock-mmap-vs-uring
