"""Table's update, delete and merge, as statements of Spark's SQL. The names follow delta-rs's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from parka._arguments import Options, as_options
from parka._parameters import Parameters
from parka._results import WriteResult
from parka._sql import Tables, sql
from parka.errors import UsageError

_SOURCE = "_parka_source"


def _quoted(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def _bracketed(name: str, expression: object) -> str:
    if not isinstance(expression, str):
        raise TypeError(f"{name} takes SQL, not {type(expression).__name__}. Give values as params")
    return f"({expression}\n)"  # It may end in a comment.


def assignments(pairs: Iterable[tuple[str, str]]) -> str:
    """From each column's name and its new value in SQL."""
    texts = [f"{_quoted(column)} = {_bracketed(column, value)}" for column, value in pairs]
    if not texts:
        raise UsageError("give a column to set")
    return ", ".join(texts)


def with_condition(text: str, keyword: str, predicate: str | None) -> str:
    return text if predicate is None else f"{text} {keyword} {_bracketed('predicate', predicate)}"


class Target:
    """A table as a statement names it."""

    def __init__(self, table: str, options: Options) -> None:
        self._options = options
        self._catalog = None
        self.name = f"hudi.{_quoted(table)}"
        if table.startswith(("hms://", "glue://")):
            catalog, database, name = table.rstrip("/").rsplit("/", 2)
            self._catalog = "glue://" if table.startswith("glue") else catalog
            self.name = f"{_quoted(database)}.{_quoted(name)}"

    def run(self, statement: str, params: Parameters, tables: Tables = None) -> WriteResult:
        return sql(
            statement,
            options=self._options,
            catalog=self._catalog,
            tables=tables,
            params=params,
            settings={"spark.sql.variable.substitute": False},  # A path may have "${" in it.
        ).last_write


class Merger:
    """A MERGE that Table.merge has begun. Of the clauses of one kind, the first that holds applies.

    Each `updates` maps the table's columns to values in Spark's SQL, and each `predicate` is a
    further condition.
    """

    def __init__(
        self,
        target: Target,
        source: Any,
        predicate: str,
        aliases: tuple[str, str],
        params: Parameters,
    ) -> None:
        self._target, self._source, self._params = target, source, params
        source_alias, target_alias = map(_quoted, aliases)
        self._head = (
            f"MERGE INTO {target.name} AS {target_alias} USING {_SOURCE} AS {source_alias} "
            f"ON {_bracketed('predicate', predicate)}"
        )
        # In the order that the statement must have them.
        self._clauses: dict[str, list[str]] = {
            kind: [] for kind in ("MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE")
        }

    def when_matched_update(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> Merger:
        """Sets these columns of a row that has a match."""
        return self._add("MATCHED", predicate, f"UPDATE SET {assignments(updates.items())}")

    def when_matched_update_all(self, predicate: str | None = None) -> Merger:
        """Sets each column to the source's of the same name."""
        return self._add("MATCHED", predicate, "UPDATE SET *")

    def when_matched_delete(self, predicate: str | None = None) -> Merger:
        """Deletes a row that has a match."""
        return self._add("MATCHED", predicate, "DELETE")

    def when_not_matched_insert(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> Merger:
        """Inserts these columns for a source row that has no match."""
        given = as_options(updates)
        values = ", ".join(_bracketed(column, value) for column, value in given.items())
        columns = ", ".join(map(_quoted, given))
        return self._add("NOT MATCHED", predicate, f"INSERT ({columns}) VALUES ({values})")

    def when_not_matched_insert_all(self, predicate: str | None = None) -> Merger:
        """Inserts a source row that has no match."""
        return self._add("NOT MATCHED", predicate, "INSERT *")

    def when_not_matched_by_source_update(
        self, updates: Mapping[str, str], predicate: str | None = None
    ) -> Merger:
        """Sets these columns of a row that no source row matches."""
        action = f"UPDATE SET {assignments(updates.items())}"
        return self._add("NOT MATCHED BY SOURCE", predicate, action)

    def when_not_matched_by_source_delete(self, predicate: str | None = None) -> Merger:
        """Deletes a row that no source row matches."""
        return self._add("NOT MATCHED BY SOURCE", predicate, "DELETE")

    def execute(self) -> WriteResult:
        """Runs it, as one commit."""
        clauses = [clause for some in self._clauses.values() for clause in some]
        if not clauses:
            raise UsageError("the merge has no clause. Add one, such as when_matched_update_all()")
        statement = "\n".join([self._head, *clauses])
        return self._target.run(statement, self._params, {_SOURCE: self._source})

    def _add(self, kind: str, predicate: str | None, action: str) -> Merger:
        self._clauses[kind].append(
            f"{with_condition(f'WHEN {kind}', 'AND', predicate)} THEN {action}"
        )
        return self
