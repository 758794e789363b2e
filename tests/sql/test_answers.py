"""Queries give the answers that were recorded from Spark: see tools/spark_answers."""

import re
import subprocess
import sys
from collections import Counter

import pytest
from harness import BUILD, ROOT
from spark_answers import EXTRA, OTHER, REFUSED, RENAMED, answers_of, load, verdict

ANSWERS = ROOT / "tests" / "sql" / "answers"
PROGRAM = BUILD / "bin" / "parka_answers"
# Whether Spark's sum overflows on the way depends on the order of the rows.
DEPENDS_ON_ORDER = re.compile(r"(sum|avg)\(c1\).*(9{38}|9223372036854775807)")
# Spark's interpreter reads a null index as a zero in ANSI mode, which its compiled code doesn't.
SPARKS_FAULT = re.compile(r"c1\[c2\].*\bNULL\)")


def check(cases):
    verdicts = [verdict(*pair) for pair in zip(cases, answers_of(PROGRAM, cases), strict=True)]
    others = [
        case["sql"]
        for case, found in zip(cases, verdicts, strict=True)
        if found == OTHER
        and not DEPENDS_ON_ORDER.search(case["sql"])
        and not (SPARKS_FAULT.search(case["sql"]) and case.get("settings"))
    ]
    assert others == []
    counts = Counter(verdicts)
    for kind, share in {REFUSED: 0.006, EXTRA: 0.015, RENAMED: 0.02}.items():
        assert counts[kind] <= share * len(cases), counts


@pytest.mark.parametrize("name", ["queries", "functions", "generated"])
def test_recorded_answers(name):
    check(load(ANSWERS / f"{name}.jsonl.xz"))


def test_every_function_has_recorded_answers(parka):
    cases = [
        case for name in ("functions", "queries") for case in load(ANSWERS / f"{name}.jsonl.xz")
    ]
    text = " ".join(case["sql"].lower() for case in cases if "rows" in case)
    called = set(re.findall(r"\w+", text))
    # test_queries.py has these, whose values aren't fixed.
    varying = {"curdate", "current_date", "current_timestamp", "localtimestamp", "now", "rand"}
    varying |= {"randn", "random", "shuffle", "uuid", "monotonically_increasing_id", "aes_encrypt"}
    names = {name for (name,) in parka.sql("SHOW FUNCTIONS") if name[0].isalpha()}
    assert len(names) > 350
    assert names - called - varying == set()


@pytest.mark.long
def test_20000_generated_expressions(tmp_path):
    output = tmp_path / "generated.jsonl"
    command = ["-m", "tools.spark_answers", "generate", "--seed=1", "--count=20000", output]
    subprocess.run([sys.executable, *command], cwd=ROOT, check=True)
    check(load(output))
