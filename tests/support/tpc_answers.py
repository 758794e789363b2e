"""Spark's answers to the queries of TPC-H and TPC-DS, which are kept beside the cached data."""

import multiprocessing
import os
import pickle
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from pathlib import Path

from java_reference import JVM_FLAGS, brief_java_errors

from tools import tpc
from tools.java_hudi import start_spark
from tools.toolchain import SPARK_VERSION, short_hash

FORMAT = "1"  # Raise it when `ask` would record something else.
SETTINGS = {"spark.sql.codegen.wholeStage": "false", "spark.sql.adaptive.enabled": "false"}

# Other values for the parameters of queries that would find nothing in so little data.
PARAMETERS = {
    ("tpch", "q17"): ("Brand#23", "Brand#13"),
    ("tpcds", "q8"): ("count(*) > 10", "count(*) > 0"),
    ("tpcds", "q23a"): ("count(*) > 4", "count(*) > 2"),
    ("tpcds", "q23b"): ("count(*) > 4", "count(*) > 2"),
    ("tpcds", "q32"): ("i_manufact_id = 977", "i_manufact_id = 350"),
    ("tpcds", "q39b"): ("cov > 1.5", "cov > 1.1"),
    ("tpcds", "q41"): ("738 + 40", "738 + 260"),
    ("tpcds", "q44"): ("ss_store_sk = 4", "ss_store_sk = 2"),
    ("tpcds", "q65"): ("0.1 *", "0.5 *"),
    ("tpcds", "q82"): ("BETWEEN 62 AND", "BETWEEN 0 AND"),
    ("tpcds", "q88"): ("'ese'", "'able'"),
    ("tpcds", "q90"): ("5000 AND 5200", "2000 AND 5200"),
    ("tpcds", "q91"): ("ca_gmt_offset = -7", "ca_gmt_offset = -6"),
    ("tpcds", "q96"): ("'ese'", "'able'"),
}


def query(suite, name):
    sql = tpc.query_text(suite, name)
    old, new = PARAMETERS.get((suite, name), ("", ""))
    assert old in sql, name
    return sql.replace(old, new)


def split_limit(sql):
    """The query without its outer LIMIT, and that limit or None."""
    found = re.fullmatch(r"(.*)\blimit\s+(\d+)", sql, re.IGNORECASE | re.DOTALL)
    return (found[1], int(found[2])) if found else (sql, None)


def with_sort_keys(jvm, plan):
    """Adds what the outer ORDER BY sorts by, which needn't be selected, as further columns."""
    if plan.nodeName() == "WithCTE":
        return plan.withNewPlan(with_sort_keys(jvm, plan.plan()))
    sort = plan.child() if plan.nodeName() == "Project" else plan
    if sort.nodeName() != "Sort":
        return plan
    sql, as_list = jvm.org.apache.spark.sql, jvm.scala.collection.JavaConverters.seqAsJavaList
    columns = list(as_list(plan.output() if plan is sort else plan.projectList()))
    keys = [sql.Column(order.child()).alias("key").expr() for order in as_list(sort.order())]
    return sql.catalyst.plans.logical.Project(jvm.PythonUtils.toSeq(columns + keys), sort)


def ask(spark, sql):
    """The column types, and all the rows before the LIMIT, in order, each with its sort key."""
    from pyspark.sql import DataFrame

    frame = spark.sql(split_limit(sql)[0])
    types = [kind for _, kind in frame.dtypes]
    plan = with_sort_keys(spark._jvm, frame._jdf.queryExecution().analyzed())
    keyed = spark._jvm.org.apache.spark.sql.Dataset.ofRows(spark._jsparkSession, plan)
    rows = [
        tuple(str(cell) if isinstance(cell, date) else cell for cell in row)
        for row in DataFrame(keyed, spark).collect()
    ]
    assert len(keyed.columns()) > len(types) or "order by" not in sql.lower(), sql
    return types, [row[: len(types)] for row in rows], [row[len(types) :] for row in rows]


def record(data, queries):
    with tempfile.TemporaryDirectory() as scratch, brief_java_errors():
        spark = start_spark(
            Path(scratch), "3g", 2, 1, hudi=None, jvm_flags=JVM_FLAGS, more_settings=SETTINGS
        )
        try:
            for file in data.glob("*.parquet"):
                spark.read.parquet(str(file)).createOrReplaceTempView(file.stem)
            for path, sql in queries.items():
                unfinished = path.with_suffix(f".{os.getpid()}")
                unfinished.write_bytes(pickle.dumps(ask(spark, sql)))
                unfinished.rename(path)
        finally:
            spark.stop()


def answers(suite, data):
    """What `ask` gives, by the query's name. Spark starts only if some aren't cached."""
    folder = data.with_name(f"{data.name}-spark-{SPARK_VERSION}")
    folder.mkdir(exist_ok=True)
    texts = {name: query(suite, name) for name in tpc.QUERIES[suite]}
    paths = {name: folder / f"{name}-{short_hash(FORMAT, sql)}" for name, sql in texts.items()}
    if missing := {path: texts[name] for name, path in paths.items() if not path.exists()}:
        # This process may already have a Spark, with Hudi.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(record, data, missing).result()
    return {name: pickle.loads(path.read_bytes()) for name, path in paths.items()}
