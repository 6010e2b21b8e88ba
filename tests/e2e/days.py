"""Made-up server logs of whole days, with uneven traffic and heavy tails."""
import math
import random
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

TABLES = ["orders", "customers", "items", "invoices", "carts", "reviews", "payments", "stock"]
FORMS = ["SELECT * FROM {} WHERE id = 7", "UPDATE {} SET changed = now() WHERE id = 7",
         "SELECT count(*) FROM {} WHERE shop = 7", "INSERT INTO {} VALUES (7, 'x')",
         "SELECT t.id, t.shop, t.state, t.created, t.changed, t.note FROM {} t WHERE t.state = 'x'",
         "DELETE FROM {} WHERE expires < now()"]
STATEMENTS = [form.format(table) for form in FORMS for table in TABLES]
NEW = "SELECT sum(total) FROM orders JOIN refunds USING (id) WHERE shop = 7"


def shape(statement):
    return statement.replace("7", "?").replace("'x'", "?")


def write_day(path, day, slower=None, new_ms=None, without=(), hours=range(24)):
    """Statements get rarer and cheaper along STATEMENTS, and `slower` multiplies the times of some.
    Gives each one's durations in ms."""
    draw = random.Random(f"{day} {hours}")
    plans = [(text, 150 / (rank + 1), 4 * 0.96 ** rank * (slower or {}).get(text, 1))
             for rank, text in enumerate(STATEMENTS) if text not in without]
    plans += [(NEW, 5, new_ms)] if new_ms else []
    rows = []
    for hour in hours:
        traffic = 1 - 0.8 * math.cos(hour / 24 * 2 * math.pi)
        for text, hourly, median_ms in plans:
            level = median_ms * draw.lognormvariate(0, 0.1)
            rows += [(3600 * (hour + draw.random()), text,
                      round(level * draw.lognormvariate(0, 0.6), 3))
                     for _ in range(int(hourly * traffic + draw.random()))]
    durations = defaultdict(list)
    lines = []
    for second, text, ms in sorted(rows):
        durations[shape(text)].append(ms)
        time = datetime(2026, 2, day) + timedelta(seconds=second)
        lines.append(f"{time.isoformat(' ', 'milliseconds')} UTC [7] LOG:  duration: {ms:.3f} ms  "
                     f"statement: {text}\n")
    Path(path).write_text("".join(lines))
    return durations


def write_bad_day(path):
    """One statement is far slower and one faster, one is new and one has vanished."""
    return write_day(path, 3, {STATEMENTS[39]: 1000, STATEMENTS[2]: 0.5}, 90, [STATEMENTS[17]])
