"""Asks Spark one query at a time, and turns its result or its error into a case."""

import json
import re
from pathlib import Path
from typing import Any

from tools.java_hudi import start_spark
from tools.spark_answers.answer_file import Case, Settings

# Compiling or scheduling a query of a few rows takes far longer than interpreting it.
FAST_FOR_TINY_QUERIES = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.buffer.pageSize": "1m",
    "spark.shuffle.compress": "false",
    "spark.broadcast.compress": "false",
}
# In a run of minutes, the optimizing compiler costs as much time as it saves.
JVM_FLAGS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Xms1g"
LONGEST_RESULT = 20_000  # Characters.
CATALOG_NAMES = {"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint"}


def catalog_string(of: Any) -> str:
    """Spells a type of a schema's JSON as `DataType.catalogString` does, without a round trip."""
    if isinstance(of, str):
        return CATALOG_NAMES.get(of, of)
    if of["type"] == "array":
        return f"array<{catalog_string(of['elementType'])}>"
    if of["type"] == "map":
        return f"map<{catalog_string(of['keyType'])},{catalog_string(of['valueType'])}>"
    fields = (f"{field['name']}:{catalog_string(field['type'])}" for field in of["fields"])
    return f"struct<{','.join(fields)}>"


class Recorder:
    """Calls the JVM's objects directly, since PySpark's wrappers add many round trips."""

    def __init__(self, scratch: Path) -> None:
        self._spark = start_spark(
            scratch,
            memory="1g",
            cores=1,
            shuffle_partitions=1,
            hudi=None,
            jvm_flags=JVM_FLAGS,
            more_settings=FAST_FOR_TINY_QUERIES,
        )
        from py4j import java_gateway, protocol  # On the path only once Spark has started.

        # Undo PySpark's conversion of exceptions, which takes dozens of round trips for each.
        java_gateway.get_return_value = protocol.get_return_value
        self._failure = protocol.Py4JJavaError
        jvm = self._spark._jvm
        self._session = self._spark._jsparkSession
        self._to_seq = jvm.PythonUtils.toSeq
        self._no_rows = jvm.java.util.ArrayList()
        self._projection = jvm.org.apache.spark.sql.catalyst.expressions.InterpretedProjection
        self._wrap_array = jvm.scala.Predef.genericWrapArray
        self._has_class = jvm.java.lang.Class.forName("org.apache.spark.SparkThrowable").isInstance
        self._settings: Settings = {}
        self._originals: Settings = {}
        self._formatters: dict[str, Any] = {}

    def close(self) -> None:
        self._spark.stop()

    def answer(self, sql: str, settings: Settings) -> Case | None:
        """Gives None if the result is huge, or has text that isn't UTF-8."""
        self._apply(settings)
        case: Case = {"sql": sql, "settings": settings}
        try:
            frame = self._session.sql(sql)
            fields = json.loads(frame.schema().json())["fields"]
            types = [catalog_string(field["type"]) for field in fields]
            text = self._rows_as_json(frame, types)
        except self._failure as failure:
            return case | {"error": self._describe(failure.java_exception)}
        if len(text) > LONGEST_RESULT or "\N{REPLACEMENT CHARACTER}" in text:
            return None
        names = [field["name"] for field in fields]
        return case | {"names": names, "types": types, "rows": [row for [row] in json.loads(text)]}

    def accepts(self, sql: str, settings: Settings) -> bool:
        """Whether the query parses and resolves, so that any error is due to its values."""
        self._apply(settings)
        try:
            self._session.sql(sql)
        except self._failure:
            return False
        return True

    def _apply(self, settings: Settings) -> None:
        for key in self._settings.keys() | settings.keys():
            if self._settings.get(key) != settings.get(key):
                if key not in self._originals:
                    self._originals[key] = self._spark.conf.get(key)
                self._spark.conf.set(key, settings.get(key, self._originals[key]))
        self._settings = dict(settings)

    def _rows_as_json(self, frame: Any, types: list[str]) -> str:
        """Runs the query as it is, and casts afterwards, so that the casts can't alter its plan."""
        rows = self._wrap_array(frame.queryExecution().executedPlan().executeCollect())
        key = str((types, self._settings))
        if key not in self._formatters:
            self._formatters[key] = self._formatter(frame, types)
        # A row prints as its cells in brackets, so the whole list prints as JSON.
        return str(rows.iterator().map(self._formatters[key]).mkString("[", ",", "]"))

    def _formatter(self, frame: Any, types: list[str]) -> Any:
        """A function from a row to a row of one cell: a JSON array of the first row's texts."""
        names = [f"c{index}" for index in range(len(types))]
        cells = ", ".join(
            f"hex({name})" if its_type == "binary" else f"CAST({name} AS STRING)"
            for name, its_type in zip(names, types, strict=True)
        )
        # Other queries will share it, so it must not count on this one's lack of nulls.
        blank = self._session.createDataFrame(self._no_rows, frame.schema().asNullable())
        as_json = self._to_seq([f"to_json(array({cells})) AS cells"])
        selected = blank.toDF(self._to_seq(names)).selectExpr(as_json)
        plan = selected.queryExecution().analyzed()
        return self._projection(plan.projectList(), plan.child().output())

    def _describe(self, error: Any) -> str:
        """The outermost error class that has a name, or else the innermost message."""
        while True:
            name = error.getErrorClass() if self._has_class(error) else None
            if name and not name.startswith("_LEGACY"):
                return str(name)
            cause = error.getCause()
            if cause is None:
                message = str(error.getMessage() or error.toString()).strip().split("\n")[0]
                return re.sub(r"#\d+", "", message)[:80]  # Spark numbers columns anew in each run.
            error = cause
