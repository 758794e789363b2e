"""A read as a pyarrow dataset, into whose `scanner` DuckDB and pyarrow push their queries."""

from __future__ import annotations

from typing import Any

import pyarrow
import pyarrow.dataset
import pyarrow.fs

from parka._arrow_filters import ArrowExpression
from parka._operation import Operation
from parka._pushdown import Scan


class _WholeTable(pyarrow.fs.FileSystemHandler):  # type: ignore[misc]
    """A file system whose one file is all the rows. It is made only if Arrow's C++ code reads the
    dataset itself, as for a join, and so goes around `scanner`."""

    def __init__(self, rows: Scan) -> None:
        self._rows = rows

    def open_input_file(self, path: str) -> Any:
        batches = pyarrow.RecordBatchReader.from_stream(self._rows)
        content = pyarrow.BufferOutputStream()
        with pyarrow.ipc.new_file(content, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        return pyarrow.BufferReader(content.getvalue())

    def get_type_name(self) -> str:
        return "parka"

    def normalize_path(self, path: str) -> str:
        return path

    def _refuse(self, *_: object) -> None:
        raise NotImplementedError("the dataset of a Hudi table has no files of its own")

    get_file_info = get_file_info_selector = open_input_stream = _refuse
    open_output_stream = open_append_stream = create_dir = move = copy_file = _refuse
    delete_dir = delete_dir_contents = delete_root_dir_contents = delete_file = _refuse


class TableDataset(pyarrow.dataset.FileSystemDataset):  # type: ignore[misc]
    """A Hudi table as it stood when this was made."""

    def __init__(self, operation: Operation, condition: Any = None) -> None:
        rows = Scan(operation, operation.preview(0)[0], [])
        files, form = pyarrow.fs.PyFileSystem(_WholeTable(rows)), pyarrow.dataset.IpcFileFormat()
        schema = pyarrow.RecordBatchReader.from_stream(rows).schema
        super().__init__([form.make_fragment("rows", files)], schema, form, files)
        self._operation = operation
        self._condition = condition
        if condition is not None:
            self._scan_options = {"filter": condition}  # Where pyarrow's own methods look for it.

    def filter(self, expression: Any) -> TableDataset:
        return TableDataset(self._operation, self._with_condition(expression))

    def scanner(self, columns: Any = None, filter: Any = None, **options: Any) -> Any:
        condition = self._with_condition(filter)
        parsed = None if condition is None else ArrowExpression(condition)
        used = [self._names_in(columns), set() if parsed is None else parsed.columns]
        names = [
            name for name in self.schema.names if any(some is None or name in some for some in used)
        ]
        conditions = [] if parsed is None else parsed.conditions
        known = [each for each in conditions if each.column in names]
        batches = pyarrow.RecordBatchReader.from_stream(Scan(self._operation, names, known))
        given = {key: value for key, value in options.items() if value is not None}
        return pyarrow.dataset.Scanner.from_batches(
            batches, columns=columns, filter=condition, **given
        )

    def count_rows(self, filter: Any = None, **options: Any) -> Any:
        return self.scanner([], filter, **options).count_rows()

    def _with_condition(self, more: Any) -> Any:
        if self._condition is None or more is None:
            return self._condition if more is None else more
        return self._condition & more

    def _names_in(self, columns: Any) -> set[str] | None:
        """Those that a projection needs, or None for all."""
        if isinstance(columns, dict):
            each = [ArrowExpression(expression).columns for expression in columns.values()]
            return None if None in each else {name for some in each for name in some or ()}
        is_plain = columns is not None and set(columns) <= set(self.schema.names)
        return set(columns) if is_plain else None

    def __reduce__(self) -> Any:
        raise TypeError("a Hudi table's dataset can't be pickled. Open the table in each process")
