"""The summary that pgbench prints, made up for benchmarks and end-to-end tests."""


def saved_output(tps: float, clients: int, threads: int = 1, seconds: int = 60,
                 workload: str = "<builtin: TPC-B (sort of)>") -> str:
    return f"""pgbench (16.1)
transaction type: {workload}
scaling factor: 10
query mode: simple
number of clients: {clients}
number of threads: {threads}
maximum number of tries: 1
duration: {seconds} s
number of transactions actually processed: {round(tps * seconds)}
number of failed transactions: 0 (0.000%)
latency average = {1000 * clients / tps:.3f} ms
initial connection time = 5.000 ms
tps = {tps:.6f} (without initial connection time)
"""
