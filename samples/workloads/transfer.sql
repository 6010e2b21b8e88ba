-- Moves money between two tellers under SERIALIZABLE, so that some transactions must be retried.
--   pgtally run -f transfer.sql -s 100 --max-tries 10 --failures-detailed -c 16 -T 60 bench
\set payer random(1, 10 * :scale)
\set payee random(1, 10 * :scale)
\set amount random(1, 100)
BEGIN ISOLATION LEVEL SERIALIZABLE;
-- Taking the two rows in a fixed order avoids deadlocks, each of which would cost a second.
SELECT tbalance FROM pgbench_tellers WHERE tid IN (:payer, :payee) ORDER BY tid FOR UPDATE;
UPDATE pgbench_tellers SET tbalance = tbalance - :amount WHERE tid = :payer;
UPDATE pgbench_tellers SET tbalance = tbalance + :amount WHERE tid = :payee;
END;
