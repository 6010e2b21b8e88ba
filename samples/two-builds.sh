#!/usr/bin/env bash
# Compares two builds of PostgreSQL, from initdb to the report.
#
#   two-builds.sh MASTER-PREFIX PATCHED-PREFIX OUTPUT-DIR [RUNNER-OPTION]...
#
# Each PREFIX is an installation folder, with bin/initdb in it. Without runner options, each run is
# a minute of the TPC-B-like workload at 16 clients. These variables adjust the rest:
#
#   ROUNDS=6  SCALE=100
#   SETTINGS='shared_buffers=2GB max_wal_size=16GB'   for both servers
#   TMPDIR=/tmp                                       where the servers keep their data
#
# Only the server being measured is running, and every run starts from the same data. After an
# interruption, the same command with RESUME=1 goes on where it stopped.
set -euo pipefail

(($# >= 3)) || { sed -n '2,/^set/s/^# \?//p' "$0" >&2; exit 1; }
declare -A prefixes=([master]=$1 [patched]=$2)
out=$3
options=("${@:4}")
(($# > 3)) || options=(-M prepared -c 16 -j 4 --warmup 10s -T 1m --sampling-rate 5%)
read -ra settings <<<"${SETTINGS-shared_buffers=2GB max_wal_size=16GB}"

for name in "${!PG@}"; do
    [[ $name == PG_* ]] || unset "$name"
done
export PGUSER=postgres PGDATABASE=postgres
export SERVER_SH SERVERS
SERVER_SH=$(dirname "$0")/../scripts/server.sh

SERVERS=$("$SERVER_SH" scratch)
trap 'trap "" INT TERM HUP; setsid -w "$SERVER_SH" remove "$SERVERS"' EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

# Both builds serve from one place, so that they share a disk and a connection string. That place
# differs each time this script runs. Behind a service name, it does not change the sweep's plan.
export PGSERVICE=live PGSERVICEFILE=$SERVERS/pg_service.conf
printf '[live]\nhost=%s\n' "$SERVERS/live" >"$PGSERVICEFILE"

# shellcheck disable=SC2016  # the hooks' own shell expands these
sweep() {
    pgtally sweep "$@" ${RESUME:+--resume} -o "$out/runs" --arm master --arm patched \
        --rounds "${ROUNDS:-6}" \
        --before 'cp -a "$SERVERS/$PGTALLY_ARM" "$SERVERS/live" && sync -f "$SERVERS" &&
            "$SERVER_SH" start "$SERVERS/live"' \
        --after '"$SERVER_SH" stop "$SERVERS/live" &&
            cp "$SERVERS/live/server.log" "$PGTALLY_RUN_DIR"
            status=$?; rm -rf "$SERVERS/live"; exit $status' \
        -- --server-stats "${options[@]}"
}

# A slip should show now, not after the tables have been made.
for prefix in "${prefixes[@]}"; do
    PG_BINDIR=$prefix/bin "$SERVER_SH" bindir >/dev/null
done
complaint=$(sweep --dry-run 2>&1 >/dev/null) || { echo "$complaint" >&2; exit 1; }

# Each build makes its own data, since a patch may change the catalogs.
for arm in master patched; do
    echo "Making the tables with ${prefixes[$arm]}"
    PG_BINDIR=${prefixes[$arm]}/bin setsid -w "$SERVER_SH" create "$SERVERS/live" "${settings[@]}"
    pgtally run -i -q -s "${SCALE:-100}"
    "$SERVER_SH" stop "$SERVERS/live" fast
    rm "$SERVERS/live/server.log"
    mv "$SERVERS/live" "$SERVERS/$arm"
done

sweep
pgtally report "$out/runs" -o "$out/report.html"
echo "The report is $out/report.html"
