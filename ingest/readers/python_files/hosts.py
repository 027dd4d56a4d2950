"""What dbt and notebooks hand to the code that they run."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from graph.core.names import join_name, kind_of
from ingest.readers.dataframes.connections import with_variables
from ingest.readers.dataframes.frames import Frame
from ingest.readers.dataframes.pandas import DataFrame as PandasFrame
from ingest.readers.dataframes.polars import PolarsFrame
from ingest.readers.dataframes.python.values import Imported, Unknown, Value, function
from ingest.readers.dataframes.spark import Session, SnowparkSession
from ingest.readers.dataframes.spark.frames import SparkFrame
from ingest.readers.dataframes.sql import relations
from ingest.readers.dataframes.sql.embedded import query_of, run_sql
from ingest.readers.python_files.notebooks import SQL_CELL

NOTEBOOK_NAMES = {SQL_CELL: Imported(SQL_CELL)}


@function(SQL_CELL)
def _sql_cell(text: str, dialect: str = "") -> Any:
    result = run_sql(text, dialect)
    return result and (SparkFrame if dialect == "spark" else PandasFrame)(result)


def _as_spelled(kind: str, names: tuple[str, ...], version: str) -> str:
    return join_name(names if kind == "source" else names[-1:])


@dataclass(frozen=True)
class DbtModel:
    table: str
    dialect: str
    find: Callable[[str, tuple[str, ...], str], str] = _as_spelled
    """The table of a `ref` or a `source`, by its arguments and its version."""
    settings: Mapping[str, Any] = field(default_factory=dict)

    def is_incremental(self, text: str) -> bool:
        return "is_incremental" in text and self.settings.get("materialized", "incremental") == "incremental"


class Dbt(Value):
    def __init__(self, model: DbtModel, session: Session, is_incremental: bool) -> None:
        self.model, self.session, self.is_incremental = model, session, is_incremental

    def parent(self, kind: str, names: tuple[str, ...], version: Any = None) -> Frame:
        name = self.model.find(kind, names, str(version or ""))
        relation = relations.file(name.partition(":")[2]) if kind_of(name) else relations.table(name)
        return self.session.frame(relation)

    def contents(self) -> Any:
        return self.is_incremental


class Config(Value):
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = dict(settings)

    def call(self, /, *args: Any, **kwargs: Any) -> None:
        return None


Config.methods |= {
    "get": lambda own, name, default=None: own.settings.get(name, Unknown("config", name, default)),
    "meta_get": lambda own, name, default=None: own.settings["meta"].get(name, default),
}
Dbt.methods |= {
    "ref": lambda own, *names, v=None, version=None: own.parent("ref", names, v or version),
    "source": lambda own, *names: own.parent("source", names),
}
Dbt.getters |= {
    "config": lambda own: Config(own.model.settings),
    "is_incremental": lambda own: own.is_incremental,
    "this": lambda own: own.model.table,
}


class DuckRelation(SparkFrame):
    """What dbt-duckdb hands over. It takes its expressions as SQL."""

    libraries = ("duckdb",)
    dialect = "duckdb"


class DuckSession(Session):
    frame = DuckRelation


DuckRelation.methods |= {
    **dict.fromkeys(["df", "to_df", "fetchdf"], lambda own: PandasFrame(own.relation)),
    **dict.fromkeys(["project", "select"], lambda own, *items: own.invoke("query", "t", _select(items))),
    "pl": lambda own, **_: PolarsFrame(own.relation),
    "aggregate": lambda own, items, by="all": own.invoke("query", "t", f"{_select([items])} group by {by}"),
}
DuckSession.methods |= dict.fromkeys(
    ["sql", "query", "execute"],
    lambda _, text: (found := with_variables(text, "duckdb")) and DuckRelation(found),
)


def _select(items: Any) -> str:
    return f"select {', '.join(items)} from t"


@DuckRelation.method("query")
def _query(own: DuckRelation, name: str, text: str) -> DuckRelation:
    own.invoke("createOrReplaceTempView", name)
    return DuckRelation(query_of(text, "duckdb"))


class PandasSession(Session):
    frame = PandasFrame  # type: ignore[assignment]


# The code shows which library it is handed, even where no profile names the adapter.
_BY_CODE = (
    (r"\bbigframes\b", PandasSession),
    (r"\bsnowpark\b", SnowparkSession),
    (r"\bpyspark\b|\.toPandas\(", Session),
    (r"\.(?:df|pl|fetchdf)\(\)", DuckSession),
)
_BY_DIALECT: dict[str, type[Session]] = {"snowflake": SnowparkSession, "duckdb": DuckSession}
_BY_DIALECT |= dict.fromkeys(["spark", "databricks", "bigquery", "athena"], Session)


def dbt_arguments(model: DbtModel, text: str, is_incremental: bool) -> tuple[Dbt, Session]:
    guess = SnowparkSession if ".to_pandas(" in text else PandasSession if "pandas" in text else Session
    shown = (kind for mark, kind in _BY_CODE if re.search(mark, text))
    session = next(shown, _BY_DIALECT.get(model.dialect, guess))()
    return Dbt(model, session, is_incremental), session
