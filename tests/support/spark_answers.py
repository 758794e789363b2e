"""Compares Parka's answers with those that tools/spark_answers has recorded from Spark."""

import json
import lzma
import math
import re
import subprocess

SAME, REFUSED, EXTRA, OTHER, RENAMED = "same", "refused", "extra", "other", "renamed"
NUMBER = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")
# Their last digit depends on the JVM and the processor, or on the order of a sum.
INEXACT = re.compile(
    r"\b(a?(sin|cos|tan)h?|atan2|cot|csc|sec|cbrt|exp(m1)?|ln|log(1p|2|10)?|pow(er)?|hypot|randn"
    r"|avg|mean|sum|try_avg|try_sum|std\w*|var\w*|skewness|kurtosis|corr|covar_\w+|regr_\w+)\(",
    re.IGNORECASE,
)
# Spark doesn't fix the order of a set's elements, nor which of several modes it gives.
UNORDERED = re.compile(r"\bcollect_set\(", re.IGNORECASE)


def load(path):
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def answers_of(program, cases):
    questions = "".join(json.dumps(case) + "\n" for case in cases)
    done = subprocess.run([program], input=questions.encode(), capture_output=True, check=False)
    answers = [json.loads(line) for line in done.stdout.split(b"\n")[:-1]]
    assert done.returncode == 0, (cases[len(answers)]["sql"], done.stderr[-2000:])
    return answers


def is_same_cell(sql, wanted, found):
    if wanted == found or wanted is None or found is None:
        return wanted == found
    if UNORDERED.search(sql):
        return sorted(re.split(r", |[][{}]", wanted)) == sorted(re.split(r", |[][{}]", found))
    ours, sparks = NUMBER.split(found), NUMBER.split(wanted)
    return (
        INEXACT.search(sql) is not None
        and ours[::2] == sparks[::2]
        and all(
            math.isclose(float(a), float(b), rel_tol=1e-13)
            for a, b in zip(ours[1::2], sparks[1::2], strict=True)
        )
    )


def has_same_rows(case, rows):
    left = list(rows)
    for wanted in case["rows"]:
        for row in left[:1] if case.get("ordered") else left:
            cells = zip(case["types"], wanted, row, strict=True)
            if all(
                a == b or (not kind.startswith("decimal") and is_same_cell(case["sql"], a, b))
                for kind, a, b in cells
            ):
                left.remove(row)
                break
        else:
            return False
    return not left


def verdict(case, answer):
    if "error" in case or "error" in answer:
        return REFUSED if "error" not in case else SAME if "error" in answer else EXTRA
    if case["types"] != answer["types"] or not has_same_rows(case, answer["rows"]):
        return OTHER
    # Some of Spark's names have the number of one of its objects.
    is_stable = not re.search(r"\w#\d+|@[0-9a-f]{6}", " ".join(case["names"]))
    return RENAMED if is_stable and case["names"] != answer["names"] else SAME
