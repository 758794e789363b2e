"""Another writer and Parka take turns on one table, and after each both read the model's rows."""

import random

import pyarrow as pa
from harness import unordered
from keyed_table import option_flags

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "ts": pa.int64(),
        "fare": pa.float64(),
        "note": pa.string(),
        "region": pa.string(),
    }
)
# Hudi 0.9 and 0.10 can't read logs in a folder whose name has a space.
REGIONS = ("east", "west")
# Each writer goes through these, the other one first.
STEPS = ("upsert", "upsert", "delete", "services", "upsert")


class Turns:
    """A subclass gives `write_theirs(rows, step)` and `read_theirs()`."""

    regions = REGIONS
    moves_rows = False
    clusters = True

    def __init__(self, parka, table, options):
        """`options` are Parka's."""
        self.parka = parka
        self.table = table
        self.flags = option_flags(options)
        self.random = random.Random(21)
        self.model = {}
        self.turn = 0

    def rows(self, keys):
        count = len(self.regions)
        return [
            {
                "id": key,
                "ts": self.turn,
                "fare": self.turn * 10.0 + key / 100,
                "note": None if key % 4 == 0 else f"turn {self.turn} é",
                "region": self.regions[
                    self.random.randrange(count) if self.moves_rows else key % count
                ],
            }
            for key in keys
        ]

    def next_rows(self, step):
        if step == "delete":
            keys = self.random.sample(sorted(self.model), 3)
            return [self.model.pop(key) | {"ts": self.turn} for key in keys]
        rows = self.rows(self.random.sample(range(30), 20 if self.turn == 0 else 8))
        self.model |= {row["id"]: row for row in rows}
        return rows

    def run(self, command, *flags):
        return self.parka.run(command, self.table, *flags, *self.flags)

    def write_ours(self, rows, step="upsert", *flags):
        operation = "delete" if step == "delete" else "upsert"
        return self.parka.write(
            self.table, rows, "--op", operation, *self.flags, *flags, schema=SCHEMA
        )

    def our_services(self):
        self.run("compact")
        if self.clusters:
            self.run("cluster", "--sort-by", "fare")
        undone = self.write_ours(self.rows([1, 2, 99]), "upsert", "-ohoodie.clean.automatic=false")
        self.run("rollback", undone.instant)
        self.run("clean", "--keep-commits", 2)
        self.run("archive", "--keep-commits", 4)

    def play(self):
        step = STEPS[self.turn // 2 % len(STEPS)]
        rows = self.next_rows(step)
        if self.turn % 2 == 0:
            self.write_theirs(rows, step)
        else:
            self.write_ours(rows, step)
            if step == "services":
                self.our_services()
        self.turn += 1

    def expect(self, rows, reader):
        found = [{name: row[name] for name in SCHEMA.names} for row in rows]
        assert unordered(found) == unordered(self.model.values()), f"{reader}, turn {self.turn - 1}"

    def verify(self):
        self.expect(self.parka.rows(self.table), "Parka")
        self.parka.run("check", self.table)
        self.expect(self.read_theirs(), "Java")

    def play_all(self, turns=20):
        for _ in range(turns):
            self.play()
            self.verify()

    def actions(self):
        """Those of the whole timeline, archived or not."""
        return {i["action"] for i in self.parka.report("timeline", self.table, "--archived")}
