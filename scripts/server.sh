#!/usr/bin/env bash
# Runs a throwaway PostgreSQL server that lives in one folder and listens only on a socket there.
#
#   server.sh create DIR [SETTING=VALUE]...     initdb and start; connect with -h DIR -U postgres
#   server.sh copy DIR FROM [SETTING=VALUE]...  the same, but copy the stopped server in FROM
#   server.sh start DIR                         start it again
#   server.sh stop DIR [MODE]                   stop it, if it runs; MODE is pg_ctl's (immediate)
#   server.sh bindir                            print where the server's programs are
#   server.sh scratch                           make and print a temporary folder for such DIRs
#   server.sh remove SCRATCH                    stop the servers in that folder and delete it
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
            pg_config --bindir 2>/dev/null || true
            dirname "$(command -v initdb)"
        fi
    )
    die "found no initdb${PG_BINDIR:+ in $PG_BINDIR}; install PostgreSQL's server or set PG_BINDIR"
}

become=()
if ((EUID == 0)); then
    become=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi

# Runs one of the server's programs as its owner, deaf to the caller's PG variables.
as_owner() {
    (cd "$dir" && "${become[@]}" env -i PATH="$PATH" LC_ALL=C \
        ${LD_LIBRARY_PATH:+"LD_LIBRARY_PATH=$LD_LIBRARY_PATH"} "$(<bindir)/$1" "${@:2}")
}

create() {
    find_bindir >"$dir/bindir"
    ((EUID != 0)) || chown nobody "$dir"
    as_owner initdb -D data -U postgres -A trust -E UTF8 --no-sync >"$dir/initdb.log" 2>&1 ||
        die "initdb failed: $(<"$dir/initdb.log")"
}

copy() {
    [[ ! -e $dir/data ]] || die "$dir already holds a server"
    [[ ! -e $1/data/postmaster.pid ]] || die "stop the server in $1 before copying it"
    cp -a "$1/bindir" "$1/data" "$dir"
    ((EUID != 0)) || chown nobody "$dir"
}

configure() {
    local setting value
    # No password is asked for, so other users of the machine must not reach the socket.
    for setting in listen_addresses= "unix_socket_directories=$dir" unix_socket_permissions=0700 \
        port=5432 "$@"; do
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

# A socket's path has about 100 bytes, and connection strings give some characters a meaning.
scratch() {
    local parent=${TMPDIR:-/tmp} folder
    if [[ ! $parent =~ ^/[[:alnum:]/._+-]{0,60}$ ]] || ! "${become[@]}" test -x "$parent"; then
        echo "server.sh: using /tmp, as a server could not have its socket in $parent" >&2
        parent=/tmp
    fi
    folder=$(mktemp -d "$parent/pgtally-XXXXXX")
    chmod 711 "$folder"
    echo "$folder"
}

remove() {
    local folder=$dir
    [[ ${folder##*/} == pgtally-?????? ]] || die "$folder was not made by server.sh scratch"
    for dir in "$folder"/*; do
        stop
    done
    rm -rf "$folder"
}

case ${1:-} in
bindir) find_bindir; exit ;;
scratch) scratch; exit ;;
esac
(($# >= 2)) ||
    die "usage: server.sh create|copy|start|stop|remove DIR, or server.sh bindir|scratch"
[[ $1 != create && $1 != copy ]] || mkdir -p "$2"
dir=$(cd "$2" && pwd)
case $1 in
create) create; configure "${@:3}"; start ;;
copy) copy "${3:?copy needs the folder of a server}"; configure "${@:4}"; start ;;
start) start ;;
stop) stop "${@:3}" ;;
remove) remove ;;
*) die "unknown command $1" ;;
esac
