"""Expressions and random numbers, against pgbench with the same seed."""
import collections
import os
import random
import re
from pathlib import Path

import pytest

from harness import PGBENCH, PGBENCH_MAJOR, RUNNER

pytestmark = pytest.mark.skipif(PGBENCH_MAJOR < 15, reason="older pgbench draws other numbers")

DEBUG_LINE = re.compile(r"^debug\(script=(\d+),command=(\d+)\): (.*)$", re.MULTILINE)
GENERATED_SCRIPTS = int(os.environ.get("PGTALLY_GENERATED_SCRIPTS", "6"))


def debugged(server, program, *arguments):
    """The exit status, and what debug() printed, in order, for each script and command."""
    done = server.run(program, "-n", *arguments, status=None)
    printed = collections.defaultdict(list)
    for script, command, value in DEBUG_LINE.findall(done.stderr):
        printed[int(script), int(command)].append(value)
    return done.returncode, printed


def assert_same_values(server, lines, *arguments):
    """`lines` holds one command each. Returns the exit status and the values."""
    Path("script.sql").write_text("\n".join(lines) + "\n")
    status, expected = debugged(server, PGBENCH, "-f", "script.sql", *arguments)
    our_status, ours = debugged(server, RUNNER, "-f", "script.sql", *arguments)
    for number, line in enumerate(lines, 1):
        assert ours.get((0, number)) == expected.get((0, number)), line
    assert our_status == status
    return status, expected


def for_each_client(branches):
    """A script in which client N runs branch N alone, so that an error ends only that branch."""
    lines = []
    for client, branch in enumerate(branches):
        lines += [f"\\{'elif' if client else 'if'} :client_id = {client}", *branch]
    return lines + ["\\endif"]


class Generator:
    """Writes expressions that are mostly well typed and often lack their parentheses."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def leaf(self):
        if self.random.random() < 0.04:
            return self.pick("null", "9223372036854775807", "-9223372036854775808", "1e300",
                             "4294967296", "0", "0.0", "TRUE", "1e-7", ":default_seed")
        return self.pick(self.random.randint(1, 9), self.random.randint(-999, 999), ":i", ":d",
                         round(self.random.uniform(0, 50), 3), "2.5", ".5e1", "pi()", ":last",
                         ":client_id")

    def fill(self, pattern, depth):
        makers = {"N": self.number, "B": self.boolean}
        # pgbench's abs() reads a boolean's bits as a double, so keep booleans from it.
        pattern = pattern.replace("abs(N)", "abs(1 * N)")
        text = re.sub("[NB]", lambda hole: str(makers[hole[0]](depth - 1)), pattern)
        return self.pick(text, text, text, f"({text})", f"({text})", f"debug({text})")

    def number(self, depth):
        if depth <= 0 or self.random.random() < 0.15:
            return self.leaf()
        operator = self.pick(*"+-*+-*/%|#&", "<<", ">>")
        return self.fill(self.pick(
            *[f"N {operator} N", f"N{operator}N"] * 5, "- N", "+N", "~N", "abs(N)", "int(N)",
            "double(N)", "sqrt(abs(N))", "ln(N)", "exp(N % 30)", "pow(N, 2)", "power(1.5, N % 9)",
            "mod(N, N)", "least(N, N, N)", "greatest(N, N)", "hash(N) % 1000",
            "hash_murmur2(N, N) >> 40", "hash_fnv1a(N, N) % 999", "hash_fnv1a(N) & 255",
            "random(-1000, abs(N))", "random(1, 100)", "random_gaussian(0, abs(N), 2.5)",
            "random_exponential(-5, abs(N), 3)", "random_zipfian(0, abs(N), 1.3)",
            "case when B then N else N end", "case when N then N when B then N end"), depth)

    def boolean(self, depth):
        if depth <= 0:
            return self.pick("true", "false", "true", "false", "null", ":yes")
        comparison = self.pick("=", "<>", "!=", "<", "<=", ">", ">=")
        test = self.pick("is null", "is not null", "isnull", "notnull", "is true", "is not false")
        return self.fill(self.pick(*[f"N {comparison} N"] * 3, "B and B", "B or B", "not B",
                                   f"N {test}", f"B {test}"), depth)

    def branch(self):
        lines = ["\\set last 3"]
        for depth in (1, 2, 2, 3, 3, 4):
            lines += [f"\\set b debug({self.boolean(depth)})",
                      f"\\set last debug({self.number(depth)}) % 1000"]
        return lines


@pytest.mark.parametrize("seed", range(GENERATED_SCRIPTS))
def test_generated_expressions_give_the_same_values_and_the_same_failures(server, seed):
    generator = Generator(seed)
    lines = for_each_client(generator.branch() for _ in range(60))
    _, values = assert_same_values(server, lines, "-c60", "-t2", f"--random-seed={seed}",
                                   "-Di=12", "-Dd=-0.75", "-Dyes=on")
    assert len(values) > 300, "too many clients aborted early for the test to mean much"


def test_odd_expressions(server):
    expressions = """
        1 is null is null; 1 is null = 1; 1 + not true; not not true; 2 * ~1 + 1; ~1 * 2; ~1.5
        true = true; 0 is false; null or true; false or null; null and 1/0; true or 1/0; 5 or 0
        1.5 and true; +true; -true; -null; --1; -9223372036854775808; -(-9223372036854775808)
        abs(-9223372036854775808); abs(0.0 * -1); -0.0; 1 << 64; 1 << -1; 1 << 63; -8 >> 65
        int(9.3e18); int(-9223372036854775808.0); int(sqrt(-1)); int(2.5); int(3.5); 5 % 0.2
        -9223372036854775808 / -1; -9223372036854775808 % -1; 1.0 / 0; 0.0 / 0; ln(0); 1e308 * 10
        least(1, sqrt(-1)); least(sqrt(-1), 1); greatest(true); least(true, null); null + 1/0
        least(9007199254740993, 9007199254740992, 1e16); 9007199254740993 = 9007199254740992.0
        random(2, 1); random(0, 9223372036854775807); random(1, 9223372036854775807); :undefined
        random(1.5, 2.5); random_gaussian(1, 1, 1); random_exponential(1, 10, 0); hash(1.5, 2)
        random_zipfian(1, 2, 1000.1); permute(1, 0); permute(-1, 1); 1e15; 1e14 + 0.5; 0.0001
        0.00001; 1.0 / 3; 123456789012345678.0; CASE WHEN 1 THEN 2 END + 1; :random_seed; :scale
    """
    branches = [[f"\\set x debug({one})"] for one in re.split("[;\n]", expressions.strip())]
    status, values = assert_same_values(server, for_each_client(branches), f"-c{len(branches)}",
                                        "-t1", "--random-seed=18446744073709551615", "-s7")
    assert status == 2 and len(values) > 40


def test_text_gets_its_type_when_read(server):
    texts = ["+1", " 1", "1 ", "1.50", "t", "TR", "ye", "n", "o", "on", "of", "NULL", "nul", "nan",
             "-inf", "0x10", "1e400", "99999999999999999999", "abc", "-", "a=b"]
    branches = [[f"\\set x debug(:v{number})"] for number in range(len(texts))]
    _, values = assert_same_values(server, for_each_client(branches), f"-c{len(texts)}", "-t1",
                                   *(f"-Dv{number}={text}" for number, text in enumerate(texts)))
    assert len(values) == 13


def test_every_distribution_draws_the_same_numbers(server):
    draws = [f"random({bounds})" for bounds in
             ("1, 100000", "5, 5", "0, 1", "-5000, 5000", "1, 4294967297", "-1e18, 8e18")]
    for bounds in ("1, 1", "1, 10", "-1000000, 1000000", "1, 1e15"):
        draws += [f"random_exponential({bounds}, {shape})" for shape in (0.001, 2.5, 700)]
        draws += [f"random_gaussian({bounds}, {shape})" for shape in (2, 5.5)]
        draws += [f"random_zipfian({bounds}, {shape})" for shape in (1.001, 1.07, 2.5, 1000)]
    branch = [f"\\set x debug({draw})" for draw in draws]
    status, values = assert_same_values(server, for_each_client([branch] * 3), "-c3", "-t100",
                                        "--random-seed=42")
    assert status == 0 and sum(map(len, values.values())) == 3 * 100 * len(draws)
    assert values[0, 2][0] == "int 83532"


@pytest.mark.parametrize("definitions", [[], ["-Ddefault_seed=5", "-Dclient_id=9", "-Dscale=4"]])
def test_weighted_scripts_come_in_the_same_order(server, definitions):
    arguments = ["-t300", "--random-seed=7", "-Dn=0", *definitions]
    for name, weight in (("a", 5), ("b", 0), ("c", 1), ("d", 11)):
        Path(name).write_text("\\set n debug(:n + 1)\n"
                              "\\set x debug(hash(:n) % 1000 + :client_id * :scale)\n")
        arguments += ["-f", f"{name}@{weight}"]
    status, ours = debugged(server, RUNNER, *arguments)
    assert (status, ours) == debugged(server, PGBENCH, *arguments)
    assert {script for script, _ in ours} == {0, 2, 3}


def test_shards_draw_what_one_run_draws(server):
    lines = for_each_client([["\\set x debug(random(1, 1000000) + hash(1) % 1000)"]] * 5)
    arguments = ["-c5", "-t20", "--random-seed=3"]
    _, whole = assert_same_values(server, lines, *arguments)
    first, second = (debugged(server, RUNNER, "-f", "script.sql", *arguments, "--shard", shard)[1]
                     for shard in ("1/2", "2/2"))
    assert first and second and not first.keys() & second.keys()
    assert {**first, **second} == whole
