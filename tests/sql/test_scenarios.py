"""150 of Hudi's own SQL tests, drawn at random and rewritten with our tables and data.

The draw was from 83 classes under `org/apache/spark/sql/hudi` in Hudi's `hudi-spark` module, about
900 tests, as an index of its history and proposals has them. Classes that are all Scala or later
than 1.2.0 were left out. The files were cut into pages of 16,000 characters, which were shuffled
with `random.Random(19)`. Each page in turn gave the tests that begin in it, until there were 150.
Another 29 were passed over, since they can't be said in the SQL of Spark 3.5 and Hudi 1.2.0. A test
that loops mostly gave one of its variants, and assertions that need Scala were dropped.

The expected values follow from what Hudi's test asserts, in a version that may be older or newer
than 1.2.0. A scenario that needs table version 9 or a metadata table asks for it, since those are
Java's defaults and not Parka's. Parka's session names Hudi's extension, as Spark's does.

The files in `scenarios/` have the records of `cases.py`, with these additions:

- `# scenario:` starts a scenario, which has a warehouse of its own.
- `# refused:` below it gives part of the message with which Parka names a feature that it lacks.
  The records before that refusal must still hold.
- `# in Spark:` below it says how Hudi 1.2.0 fails its own test, which is of a later version.
- `statement error` takes any message.
- `...` at the end of a row stands for its remaining values.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from cases import HUDI_EXTENSION, InParka, InSpark, Record, RefusedError, outcome

pytestmark = pytest.mark.long

IN_PROCESS_LOCK = "org.apache.hudi.client.transaction.lock.InProcessLockProvider"


@dataclass
class Scenario:
    name: str
    refusal: str | None
    sparks_fault: str
    blocks: list[str]


def read_scenarios():
    for path in sorted((Path(__file__).parent / "scenarios").glob("*.test")):
        for text in path.read_text().split("\n# scenario: ")[1:]:
            heading, *blocks = text.strip().split("\n\n")
            heading, _, sparks_fault = heading.partition("\n# in Spark: ")
            title, _, refusal = heading.partition("\n# refused: ")
            name = re.sub(r"\W+", "_", title).strip("_")
            yield Scenario(f"{path.stem}-{name}", refusal or None, sparks_fault, blocks)


SCENARIOS = [pytest.param(scenario, id=scenario.name) for scenario in read_scenarios()]


def holds(record, found):
    if isinstance(found, RefusedError):
        return record.kind == "statement error"
    if not record.kind.startswith("query"):
        return record.kind != "statement error"
    width = found[0].count(" | ") + 1 if found else 1
    expected = [
        row.replace("...", " | ".join("*" * (width - row.count(" | ")))) for row in record.expected
    ]
    return replace(record, expected=expected).matches(found)


def run(scenario, engine, folder, refusal=None):
    """Returns what went wrong."""
    values = {"dir": folder}
    failures = []
    for block in scenario.blocks:
        for name, value in values.items():
            block = block.replace(f"{{{name}}}", str(value))
        record = Record.parse(block)
        found = outcome(engine, record)
        is_error = isinstance(found, RefusedError)
        if is_error and refusal and refusal in str(found):
            return "\n".join(failures)
        if not holds(record, found):
            failures.append(
                f"{record.sql}\n  expected {record.expected or record.kind}\n  found    {found}"
            )
            if is_error:
                break
        elif record.kind.startswith("let "):
            (values[record.kind[4:]],) = found
    if refusal:
        failures.append(f"Nothing was refused with: {refusal}")
    return "\n".join(failures)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_in_parka(parka, scenario):
    failures = run(scenario, InParka(parka, HUDI_EXTENSION), parka.folder, scenario.refusal)
    assert not failures, failures


@pytest.mark.java
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_in_spark(request, java, tmp_path, scenario):
    if scenario.sparks_fault:
        request.applymarker(pytest.mark.xfail(reason=scenario.sparks_fault, strict=True))
    spark = InSpark(java)
    spark.drop_everything()
    # A scenario says so if it needs INSERT INTO to upsert.
    spark.run("RESET hoodie.spark.sql.insert.into.operation")
    # The metadata table, which Java has by default, is left out where it only takes time.
    if re.search("metadata|CREATE INDEX", "".join(scenario.blocks)):
        spark.run("RESET hoodie.metadata.enable")
        spark.run("RESET hoodie.embed.timeline.server")  # Writes to an index need it.
        spark.run(f"SET hoodie.write.lock.provider = {IN_PROCESS_LOCK}")  # As in Hudi's own tests.
    failures = run(scenario, spark, tmp_path)
    spark.drop_everything()  # Another session couldn't name a table whose case matters.
    assert not failures, failures
