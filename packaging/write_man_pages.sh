#!/bin/sh
# Usage: write_man_pages.sh GPUTAP FOLDER
# Writes a page for each command, from its --help.
set -eu
umask 022

gputap=$1
folder=$2
commands=$("$gputap" --help | sed -n 's/^  \([a-z][a-z]*\)  .*/\1/p')
export ARGP_HELP_FMT=rmargin=900,opt-doc-col=70,no-dup-args-note # A line for each option.
mkdir -p "$folder"

# The page's name, what it is for, the other pages, and the words before --help.
write_page() {
    printf '[NAME]\n%s \\- %s\n[SEE ALSO]\n%s\n.PP\nThe manual is in share/doc/gputap, under the same prefix.\n' \
        "$1" "$2" "$3" |
        help2man --no-info --manual='gputap manual' --include=/dev/stdin --help-option="$4 --help" \
            --output="$folder/$1.1" "$gputap"
    sed -i '/^\.SH EXAMPLES/,/^$/s/^\.IP$/.nf/' "$folder/$1.1" # Or they would be run together.
}

for command in $commands; do
    write_page "gputap-$command" "$("$gputap" --help | sed -n "s/^  $command   *//p")" 'gputap(1)' "$command"
done
# shellcheck disable=SC2086 # A list of words.
write_page gputap 'Trace a CUDA program into a SQLite file' "$(printf 'gputap-%s(1) ' $commands)" ''
