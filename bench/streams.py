"""JSON from a real Kafka broker into a merge-on-read table: rate, latency and memory."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import duckdb

from bench.engines import PARKA, Parka, hudi_options, run_peer, run_process
from tools import servers
from tools.java_hudi import start_spark
from tools.topics import Topic

DEFINITION = ["--key=uuid", "--ordering=ts", "--partition-by=city", "--type=mor"]
HUDI_OPTIONS = hudi_options("mor", "upsert") | {
    "hoodie.table.name": "trips",
    "hoodie.embed.timeline.server": "false",
}
CHECK_QUERY = "SELECT count(*), sum(ts % 1000003) FROM trips"
STEADY_RATE = 2_000
STEADY_KEYS = 1_000_000


def fill(address: str, *files: Path) -> tuple[Topic, int]:
    """Gives the number of messages too."""
    topic, count = Topic(address, partitions=2), 0
    for file in files:
        rows = duckdb.execute("SELECT to_json(t)::VARCHAR FROM read_parquet(?) t", [str(file)])
        while texts := rows.fetchmany(50_000):
            topic.send((text for (text,) in texts), partition=count // 50_000 % 2)
            count += len(texts)
    return topic, count


def stream_with_spark(spark: Any, topic: Topic, columns: Any, table: Path, batch: int) -> float:
    from pyspark.sql.functions import col, from_json

    source = {"subscribe": topic.name, "startingOffsets": "earliest", "maxOffsetsPerTrigger": batch}
    source["kafka.bootstrap.servers"] = topic.settings["bootstrap.servers"]
    start = time.perf_counter()
    messages = spark.readStream.format("kafka").options(**source).load()
    rows = messages.select(from_json(col("value").cast("string"), columns).alias("v")).select("v.*")
    sink = rows.writeStream.format("hudi").options(**HUDI_OPTIONS).trigger(availableNow=True)
    sink.option("checkpointLocation", f"{table}-checkpoint").start(str(table)).awaitTermination()
    return time.perf_counter() - start


def compare_rates(address: str, scratch: Path, rows: int) -> None:
    run_peer("model.generate", scratch, str(rows))
    base, changes = scratch / "base.parquet", scratch / "upsert_spread.parquet"
    expected = run_peer("model.query", base, changes, CHECK_QUERY).row
    topic, count = fill(address, base, changes)
    tables = [scratch / f"parka-{run}" for run in range(3)]
    runs = [
        run_process(PARKA, "ingest", table, "--from", topic.uri, *DEFINITION) for table in tables
    ]
    commits = len(list(tables[0].glob(".hoodie/*.deltacommit")))

    spark = start_spark(scratch, "12g", cores=2, shuffle_partitions=2)
    columns = spark.read.parquet(str(base)).schema
    warm_up, few = fill(address, changes, changes)
    stream_with_spark(spark, warm_up, columns, scratch / "warm", few // 2)
    theirs = stream_with_spark(spark, topic, columns, scratch / "java", count // commits + 2)
    spark.stop()
    for table in (tables[0], scratch / "java"):
        if (found := Parka().query(table, CHECK_QUERY).row) != expected:
            sys.exit(f"{table} has the wrong rows: {found}, not {expected}")
    peak = max(run.peak_bytes for run in runs) >> 20
    ours = statistics.median(run.seconds for run in runs)
    print(f"| {count:,} messages in {commits} commits | Time | Messages a second |\n|---|---|---|")
    print(f"| Parka, in {peak} MiB | {ours:.1f} s | {count / ours:,.0f} |")
    print(
        f"| Spark with Java Hudi | {theirs:.1f} s ({theirs / ours:.1f}×) | {count / theirs:,.0f} |"
    )


def resident_mebibytes(process: "subprocess.Popen[str]") -> int:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) >> 10


def run_steadily(address: str, table: Path, seconds: int) -> None:
    """Sends at a steady rate, and times each message from there to a follower's output."""
    topic, latencies = Topic(address), []
    topic.send([{"id": -1, "sent": time.time(), "note": ""}])
    ingest = [str(PARKA), "ingest", str(table), "--from", topic.uri, "--key=id", "--type=mor"]
    run_process(*ingest)
    ingester = subprocess.Popen(
        [*ingest, "--follow", "--commit-interval=0.5"], stderr=subprocess.DEVNULL, text=True
    )
    follow = [
        str(PARKA),
        "read",
        str(table),
        "--follow",
        "--format=jsonl",
        "-oread.streaming.check-interval=0.05",
    ]
    follower = subprocess.Popen(follow, stdout=subprocess.PIPE, text=True)

    def listen() -> None:
        assert follower.stdout
        follower.stdout.readline()
        for line in follower.stdout:
            latencies.append(time.time() - json.loads(line)["sent"])

    listener = threading.Thread(target=listen)
    listener.start()
    sent, sizes, start = 0, [], time.time()
    try:
        for second in range(seconds):
            for step in range(1, 101):
                numbers = range(sent, sent := sent + STEADY_RATE // 100)
                topic.send(
                    {"id": i % STEADY_KEYS, "sent": time.time(), "note": f"message {i}"}
                    for i in numbers
                )
                time.sleep(max(start + second + step / 100 - time.time(), 0))
            sizes.append((resident_mebibytes(ingester), resident_mebibytes(follower)))
        while len(latencies) < sent and time.time() < start + seconds + 60:
            time.sleep(0.1)
    finally:
        ingester.terminate()
        follower.terminate()
    listener.join()
    if ingester.wait() != 0 or len(latencies) != sent:
        sys.exit(f"{len(latencies)} of {sent} messages arrived")
    cuts = statistics.quantiles(latencies, n=100)
    print(f"{sent:,} messages in {seconds} s: median {cuts[49]:.2f} s, p99 {cuts[98]:.2f} s")
    for name, series in zip(("ingester", "follower"), zip(*sizes, strict=True), strict=True):
        sixths = (series[i * seconds // 6 : (i + 1) * seconds // 6] for i in range(6))
        print(
            f"  MiB of the {name}, the median of each sixth:", *map(statistics.median_low, sixths)
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.streams", description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000, help="0 leaves the rates out")
    parser.add_argument(
        "--seconds", type=int, nargs="*", default=[120, 1800], help="of steady runs"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="parka-bench-") as folder:
        scratch = Path(folder)
        broker = servers.Kafka(scratch)
        with broker.running():
            if arguments.rows > 0:
                compare_rates(broker.address, scratch, arguments.rows)
            for number, seconds in enumerate(arguments.seconds):
                run_steadily(broker.address, scratch / f"steady-{number}", seconds)


if __name__ == "__main__":
    main()
