#!/usr/bin/env bash
# Writes a man page for pgtally and for each of its commands, from the programs' option tables.
#
#   man-pages.sh BUILD-DIR MAN-DIR
set -euo pipefail
umask 022

"$1/pgtally" --help=man >"$2/pgtally.1"
"$1/pgtally" --help=words | while read -r command _; do
    [[ $command == -* || $command == help ]] ||
        "$1/pgtally" "$command" --help=man >"$2/pgtally-$command.1"
done
