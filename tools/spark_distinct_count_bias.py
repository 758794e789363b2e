"""Writes the table by which approx_count_distinct corrects its estimate, from Spark's own."""

import tempfile
from pathlib import Path

from tools.java_hudi import ROOT, start_spark

OUTPUT = ROOT / "src" / "sql" / "functions" / "distinct_count_bias.inc"
START = """\
// Made by tools/spark_distinct_count_bias.py from Apache Spark's HyperLogLogPlusPlusHelper. The
// figures are those that Heule, Nunkesser and Hall measured for "HyperLogLog in Practice".
// Each line has a threshold, and then pairs of a raw estimate and its bias.
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        spark = start_spark(Path(scratch), "512m", 1, 1, hudi=None)
        helper = spark._jvm.org.apache.spark.sql.catalyst.util.HyperLogLogPlusPlusHelper
        lines = []
        for threshold, estimates, biases in zip(
            helper.THRESHOLDS(), helper.RAW_ESTIMATE_DATA(), helper.BIAS_DATA(), strict=True
        ):
            pairs = (f"{raw:.15g} {bias:.15g}" for raw, bias in zip(estimates, biases, strict=True))
            lines.append(f'"{threshold:.0f} {" ".join(pairs)}",\n')
    OUTPUT.write_text(START + "".join(lines))


if __name__ == "__main__":
    main()
