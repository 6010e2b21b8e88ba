#!/usr/bin/env bash
# Runs three experiments on throwaway servers: a small difference, a large one with slow moments, and
# a folder of queries.
#
#   demo.sh PGTALLY OUTPUT-DIR
#
# DEMO_ROUNDS and DEMO_SECONDS set the number of rounds and the length of each run.
set -euo pipefail

(($# == 2)) || { echo "usage: demo.sh PGTALLY OUTPUT-DIR" >&2; exit 1; }
pgtally=$1
out=$2
bindir=$("$(dirname "$0")/server.sh" bindir)
samples=$(dirname "$0")/../samples
unset PGOPTIONS

# Runs a command and adds its messages to a log. Its warnings are shown, and all messages if it
# fails. It is in the background so that a signal to this script need not wait for its end.
quietly() {
    local from
    from=$(($(wc -l <"$out/demo.log") + 1))
    "$@" 2>>"$out/demo.log" &
    job=$!
    wait "$job" || { tail -n "+$from" "$out/demo.log" >&2; exit 1; }
    job=
    sed -n "$from,\${/warning \[/p}" "$out/demo.log" >&2
}

# The verdict is the first paragraph of a comparison.
show_verdict() {
    sed '/^$/Q; s/^/    /' "$1"
}

stop_job() {
    trap '' INT TERM HUP PIPE
    if [[ -n $job ]]; then
        kill "$job" 2>/dev/null || true
        wait "$job" 2>/dev/null || true
    fi
}

job=
trap stop_job EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM

mkdir -p "$out"
: >"$out/demo.log"
rm -rf "$out/turns" "$out/runs" "$out/queries"
rm -f "$out"/*.{gp,dat,svg} "$out"/{turns,comparison,queries}.txt "$out"/{turns,report,queries}.html

echo "What does pg_stat_statements cost? Two servers take short turns (about 30 s)"
quietly "$pgtally" sweep -o "$out/turns" --build plain="${bindir%/*}" --build tracked="${bindir%/*}" \
    --set tracked:shared_preload_libraries=pg_stat_statements --set fsync=off \
    --turn auto --rounds "${DEMO_ROUNDS:-10}" \
    -- -S -n -M prepared -c 4 -T "${DEMO_SECONDS:-1}" --sampling-rate 1% >"$out/turns.txt"
show_verdict "$out/turns.txt"

echo "What does waiting for a slow WAL disk cost, at 500 transactions a second? (about 30 s)"
# On a fast disk the flush would hardly show, so commit_delay stands in for a slow one.
# In mid-run, a session asks for a checkpoint and later holds a lock, for the report to explain.
# shellcheck disable=SC2016  # the hook's own shell expands this
PSQL=$bindir/psql quietly "$pgtally" sweep -o "$out/runs" \
    --build durable="${bindir%/*}" --set durable:commit_delay=10000 --set durable:commit_siblings=0 \
    --build async="${bindir%/*}" --set async:synchronous_commit=off --rounds "${DEMO_ROUNDS:-3}" \
    --before '"$PSQL" -Xq -c "SELECT pg_sleep(1.1)" -c CHECKPOINT -c "SELECT pg_sleep(2)" \
        -c "LOCK pgbench_accounts; SELECT pg_sleep(0.45)" >/dev/null 2>&1 &' \
    -- -N -n -M prepared -c 16 -R 500 -T "${DEMO_SECONDS:-5}" --server-stats >"$out/comparison.txt"
show_verdict "$out/comparison.txt"

echo "Which queries suffer when the planner may not use an index? (about 10 s)"
quietly "$pgtally" sweep -o "$out/queries" --build index="${bindir%/*}" \
    --build scan="${bindir%/*}" --set scan:enable_indexscan=off \
    --set scan:enable_bitmapscan=off --set fsync=off --load "$samples/shop.sql" \
    --queries "$samples/queries" --rounds "${DEMO_ROUNDS:-4}" >"$out/queries.txt"
sed '/^Side /Q; s/^./    &/' "$out/queries.txt"

echo "Drawing the charts and the reports"
quietly "$pgtally" report "$out/turns" -o "$out/turns.html" >/dev/null
quietly "$pgtally" plot all "$out/runs" -o "$out" >/dev/null
quietly "$pgtally" report "$out/runs" -o "$out/report.html" >/dev/null
quietly "$pgtally" report "$out/queries" -o "$out/queries.html" >/dev/null
echo "Their reports are $out/turns.html, $out/report.html and $out/queries.html"
