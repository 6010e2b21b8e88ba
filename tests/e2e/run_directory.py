"""Reads a run directory as docs/run-directory.md describes it, without pgtally's help."""
import gzip
import json
import math
import struct
import zlib
from collections import namedtuple
from fractions import Fraction
from pathlib import Path

import pytest

Row = namedtuple("Row", "client number latency script second lag")
Block = namedtuple("Block", "first_second length_us offset size scripts")
Measure = namedtuple("Measure", "count minimum maximum total buckets")


def description(directory):
    return json.loads(Path(directory, "run.json").read_text())


def rows(directory, name="transactions.log.gz"):
    """`second` counts from the run's start. `latency` is a word unless it succeeded."""
    run = description(directory)
    has_lag = "schedule_lag" in run["columns"]
    found = []
    with gzip.open(Path(directory, name), "rt") as lines:
        for line in lines:
            fields = [int(word) if word.isdigit() else word for word in line.split()]
            assert len(fields) == len(run["columns"])
            second = (fields[4] * 10**6 + fields[5] - run["start_unix_us"]) // 10**6
            found.append(Row(*fields[:4], second, fields[6] if has_lag else None))
    return found


def assert_distribution(figures_ms, values_us, tolerance):
    values = sorted(values_us)
    mean = sum(values) / len(values)
    stddev = math.sqrt(sum((value - mean) ** 2 for value in values) / len(values))
    exact = dict(mean=mean, stddev=stddev, min=values[0], max=values[-1])
    for name, expected in exact.items():
        assert figures_ms[name] * 1000 == pytest.approx(expected, rel=1e-6, abs=1e-3), name
    for percent in ("50", "90", "95", "99", "99.9", "99.99"):
        expected = values[math.ceil(Fraction(percent) * len(values) / 100) - 1]
        assert figures_ms["p" + percent] * 1000 == pytest.approx(expected, rel=tolerance), percent


def bucket_of(value, exact_bits, split_bits):
    if value < 2**exact_bits:
        return value
    top = value.bit_length() - 1
    return 2**exact_bits + (top - exact_bits - 1) * 2**split_bits + (value >> (top - split_bits))


class Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0

    def has_more(self):
        return self.at < len(self.data)

    def take(self, size):
        self.at += size
        return self.data[self.at - size:self.at]

    def number(self):
        (byte,) = self.take(1)
        return byte if byte < 128 else byte - 128 + 128 * self.number()


def read_measure(cursor, precision):
    count = cursor.number()
    if count == 0:
        return None
    minimum, maximum = cursor.number(), cursor.number()
    total, _ = struct.unpack("<dd", cursor.take(16))
    tokens = Cursor(cursor.take(cursor.number()))
    buckets, bucket = {}, bucket_of(minimum, *precision)
    while tokens.has_more():
        more, gap = divmod(tokens.number(), 4)
        bucket += gap + (tokens.number() if gap == 3 else 0)
        buckets[bucket] = more + 1
        bucket += 1
    return Measure(count, minimum, maximum, total, buckets)


def blocks(path):
    """Each block's `scripts` maps a script's number to its counters and its four measures."""
    file = Cursor(Path(path).read_bytes())
    while file.has_more():
        offset, header = file.at, file.take(16)
        magic, length, payload_crc, header_crc = struct.unpack("<4sIII", header)
        payload = Cursor(file.take(length))
        assert (magic, payload_crc, header_crc) == (
            b"\x89TLY", zlib.crc32(payload.data), zlib.crc32(header[:12]))
        first_second, length_us, _, _, *precision = (payload.number() for _ in range(6))
        scripts = {}
        while payload.has_more():
            script = payload.number()
            counters = [payload.number() for _ in range(payload.number())]
            payload.number()
            scripts[script] = counters, [read_measure(payload, precision) for _ in range(4)]
        yield Block(first_second, length_us, offset, 16 + length, scripts)
