#!/usr/bin/env bash
# Measures what waiting for the WAL costs a commit, on two throwaway servers.
#
#   demo.sh PGTALLY OUTPUT-DIR
#
# DEMO_ROUNDS and DEMO_SECONDS set the number of rounds and the length of each run.
set -euo pipefail

(($# == 2)) || { echo "usage: demo.sh PGTALLY OUTPUT-DIR" >&2; exit 1; }
pgtally=$1
out=$2
server=$(dirname "$0")/server.sh

# None of the user's settings may lead to another server, or change what ours do.
for name in "${!PG@}"; do
    [[ $name == PG_* ]] || unset "$name"
done
export PGUSER=postgres PGDATABASE=postgres

# A small WAL brings a checkpoint into most runs.
common=(max_wal_size=32MB min_wal_size=32MB checkpoint_completion_target=0.3 checkpoint_warning=0)
# On a fast disk the flush alone would hardly show. The wait for other commits to share it does.
durable=(synchronous_commit=on commit_delay=1000 commit_siblings=0)
async=(synchronous_commit=off)

step() {
    printf '\n== %s\n' "$*"
}

# A signal waits for the command in the foreground, and setsid keeps Ctrl-C from reaching it. So no
# server is ever caught half started, where it could not be found and stopped.
start_server() {
    echo "$1: ${*:2}"
    setsid -w "$server" create "$scratch/$1" "${common[@]}" "${@:2}"
    "$pgtally" run -i -q -s 5 -h "$scratch/$1" 2>"$scratch/$1/init.log" ||
        { cat "$scratch/$1/init.log" >&2; exit 1; }
}

clean_up() {
    trap '' INT TERM HUP PIPE
    if [[ -n $sweep ]]; then
        kill "$sweep" 2>/dev/null || true
        wait "$sweep" || true
    fi
    [[ -z $scratch ]] || setsid -w "$server" remove "$scratch"
}

sweep=
scratch=
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM

mkdir -p "$out"
rm -rf "$out/runs"
rm -f "$out"/*.{gp,dat,svg} "$out/comparison.txt" "$out/report.html"
scratch=$(setsid -w "$server" scratch)

step "Starting two throwaway servers in $scratch"
start_server durable "${durable[@]}"
start_server async "${async[@]}"

step "Running 500 transactions a second against each, in turns"
# Each run starts just after a checkpoint. The sweep is in the background so that a signal to this
# script need not wait for its end.
# shellcheck disable=SC2016  # the hook's own shell expands these
PSQL=$("$server" bindir)/psql SERVERS=$scratch "$pgtally" sweep -o "$out/runs" \
    --arm durable="host=$scratch/durable" --arm async="host=$scratch/async" \
    --rounds "${DEMO_ROUNDS:-4}" --before '"$PSQL" -Xq -h "$SERVERS/$PGTALLY_ARM" -c CHECKPOINT' \
    -- -N -n -M prepared -c 16 -R 500 -T "${DEMO_SECONDS:-5}" --sampling-rate 5% --server-stats \
    >"$out/comparison.txt" &
sweep=$!
wait "$sweep"
sweep=

step "The first run of each"
"$pgtally" summary "$out"/runs/*-round1

step "All rounds compared"
cat "$out/comparison.txt"

step "Charts and report"
"$pgtally" plot all "$out/runs" -o "$out"
"$pgtally" report "$out/runs" -o "$out/report.html"
echo "Open $out/report.html; the charts are beside it, and the runs are in $out/runs."
