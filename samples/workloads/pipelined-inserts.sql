-- Three inserts in one round trip and one commit, which loads the WAL more than the network.
--   pgtally run -f pipelined-inserts.sql -M prepared -c 16 -T 60 bench
\set aid random(1, 100000 * :scale)
\startpipeline
INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES (1, 1, :aid, 1, now());
INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES (2, 1, :aid, 2, now());
INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES (3, 1, :aid, -3, now());
\endpipeline
