-- Sums a run of neighbouring accounts. Mixed with point reads, it gives a latency with two humps:
--   pgtally run -b select-only@95 -f range-scan.sql@5 -c 16 -T 60 -o mixed bench
\set first random(1, 100000 * :scale - 999)
\set last :first + 999
SELECT sum(abalance) FROM pgbench_accounts WHERE aid BETWEEN :first AND :last;
