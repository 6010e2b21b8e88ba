#!/usr/bin/env bash
# Runs a throwaway PostgreSQL server that lives in one folder and listens only on a socket there.
#
#   server.sh create DIR [SETTING=VALUE]...   initdb and start; connect with -h DIR -U postgres
#   server.sh start DIR                       start it again
#   server.sh stop DIR [MODE]                 stop it, if it runs; MODE is pg_ctl's (immediate)
#   server.sh bindir                          print where the server's programs are
#
# PG_BINDIR chooses the installation. PostgreSQL refuses to run as root, so root's servers belong
# to the user nobody, who must be able to reach DIR and the installation.
set -euo pipefail

die() {
    echo "server.sh: $*" >&2
    exit 1
}

find_bindir() {
    local candidate
    while read -r candidate; do
        if [[ -x $candidate/initdb && -x $candidate/pg_ctl ]]; then
            (cd "$candidate" && pwd)
            return
        fi
    done < <(
        if [[ -n ${PG_BINDIR:-} ]]; then
            echo "$PG_BINDIR"
        else
            printf '%s\n' /usr/lib/postgresql/*/bin /usr/pgsql-*/bin | sort -rV
            pg_config --bindir 2>/dev/null
            dirname "$(command -v initdb)"
        fi
    )
    die "found no initdb${PG_BINDIR:+ in $PG_BINDIR}; install PostgreSQL's server or set PG_BINDIR"
}

# Runs one of the server's programs as its owner, deaf to the caller's PG variables.
as_owner() {
    local become=()
    if ((EUID == 0)); then
        become=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
    fi
    (cd "$dir" && "${become[@]}" env -i PATH="$PATH" LC_ALL=C \
        ${LD_LIBRARY_PATH:+"LD_LIBRARY_PATH=$LD_LIBRARY_PATH"} "$(<bindir)/$1" "${@:2}")
}

create() {
    local setting value
    find_bindir >"$dir/bindir"
    ((EUID != 0)) || chown nobody "$dir"
    as_owner initdb -D data -U postgres -A trust -E UTF8 --no-sync >"$dir/initdb.log" 2>&1 ||
        die "initdb failed: $(<"$dir/initdb.log")"
    for setting in listen_addresses= "unix_socket_directories=$dir" port=5432 "$@"; do
        value=${setting#*=}
        printf "%s = '%s'\n" "${setting%%=*}" "${value//\'/\'\'}"
    done >>"$dir/data/postgresql.conf"
}

start() {
    as_owner pg_ctl -D data -l server.log -s -w start </dev/null ||
        die "the server did not start: $(tail -n 5 "$dir/server.log")"
}

stop() {
    if [[ -f $dir/data/postmaster.pid ]] && as_owner pg_ctl -D data status >/dev/null; then
        as_owner pg_ctl -D data -s -w -m "${1:-immediate}" stop
    fi
}

[[ ${1:-} == bindir ]] && find_bindir && exit
(($# >= 2)) || die "usage: server.sh create|start|stop DIR, or server.sh bindir"
[[ $1 != create ]] || mkdir -p "$2"
dir=$(cd "$2" && pwd)
case $1 in
create) create "${@:3}"; start ;;
start) start ;;
stop) stop "${@:3}" ;;
*) die "unknown command $1" ;;
esac
