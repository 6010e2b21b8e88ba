-- Updates whose rows follow a Zipf distribution, so that a few rows see most of the lock traffic.
-- Give -s with the tables' scale; a larger skew (above 1) makes the hot rows hotter.
--   pgtally run -f hot-rows.sql -s 100 -D skew=1.2 -c 32 -T 60 --server-stats -o hot bench
\set aid 1 + permute(random_zipfian(1, 100000 * :scale, :skew) - 1, 100000 * :scale)
\set delta random(-5000, 5000)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;
SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
END;
