"""The names that dbt gives a template: ref, source, var, config, this, adapter and the rest."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from jinja2 import TemplateRuntimeError
from jinja2.utils import missing

from graph.core.sql_types import TableSchema
from ingest.readers.dbt.builtin import builtin_packages
from ingest.readers.dbt.jinja.macros import DBT, Macros, Return
from ingest.readers.dbt.jinja.modules import python_helpers
from ingest.readers.dbt.jinja.objects import Column, Config, Members, NodeView, Relation, table_of
from ingest.readers.dbt.nodes import SOURCE, Node, Project
from ingest.readers.dbt.references import Reference, References
from ingest.readers.dbt.uses import Use, Uses
from ingest.readers.shared.env_secrets import is_credential_name, is_secret
from ingest.readers.shared.jinja.lines import unmarked
from ingest.readers.shared.jinja.sandbox import Sandbox
from ingest.readers.shared.jinja.templates import Script
from ingest.readers.shared.jinja.unknown import MARKER, Unknown, is_marked
from ingest.readers.shared.loose_json import text
from ingest.readers.shared.reading import Options

NO_DATABASE, NO_SCHEMA = "the target's database is not known", "the target's schema is not known"


@dataclass
class Run:
    """One pass over one template, and what it turned out to use."""

    node: Node | None = None
    execute: bool = False
    """False on the first pass, which only gathers settings and references."""
    incremental: bool = False
    package: str = ""
    in_project_file: bool = False
    references: list[Reference] = field(default_factory=list)
    queries: list[str] = field(default_factory=list)
    asked_if_incremental: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    """Those of `var` and `env_var` that bear on the SQL. One that dbt may know better is left out."""
    unset: list[str] = field(default_factory=list)
    """The variables that it needs, and that have no value and no default."""
    guessed: bool = False
    used_a_secret: bool = False
    read_columns: bool = False


class Context:
    def __init__(self, project: Project, options: Options, schema_of: Callable[[str], TableSchema]) -> None:
        self.sandbox = Sandbox()
        self.sandbox.lookup = self._lookup
        self.uses: Uses = {}
        self.macros = Macros(self.sandbox, project, self.uses)
        self.references = References(project)
        self.run = Run()
        self.unset_environment: set[str] = set()
        self.defaulted_environment: set[str] = set()
        self._project, self._options, self._schema_of = project, options, schema_of
        self._snippets: dict[str, Script] = {}
        self._unknown = self.sandbox.unknowns.make
        self._names = python_helpers(self.sandbox) | self._dbt_names()
        self.macros.builtins = builtin_packages(
            project.target,
            self.sandbox,
            self._columns_of,
            self._var,
            self._source,
            self._names["target"].get,
            self._ask,
        )

    def render(self, source: str) -> str:
        """A small template, such as a variable's value or a string in the YAML."""
        if source not in self._snippets:
            self._snippets[source] = Script(self.sandbox, source)
        return self._snippets[source].render()

    def relation(self, node: Node) -> Relation:
        target = self._project.target
        schema = node.schema or self._unknown(NO_SCHEMA)
        database = node.database or self._unknown(NO_DATABASE)
        return Relation(target, database, schema, node.identifier or node.name, location=node.location)

    def _lookup(self, name: str) -> Any:
        node = self.run.node
        if function := self.macros.own(name, node.package if node else self.run.package):
            return function
        if name in self._names:
            return self._names[name]
        match name:
            case "execute":
                return self.run.execute
            # Made anew each time, or what one model put in them would reach the next.
            case "flags":
                return {"FULL_REFRESH": False, "WHICH": "run", "STORE_FAILURES": False}
            case "invocation_args_dict":
                return {"which": "run"}
            case "selected_resources":
                return []
            case "graph":
                if not self.run.execute:
                    return {"nodes": {}, "sources": {}}
                self.uses[Use.GRAPH, ""] = None
                return self._graph
            case "config" if node:
                return Config(
                    deepcopy(node.config) if self.run.execute else node.config, not self.run.execute
                )
            case "this" if node:
                return self.relation(node)
            case "model" if node:
                self.uses[Use.MODEL, ""] = None
                return NodeView(node)
            case "database" | "schema" if node:
                return getattr(self.relation(node), name)
        return self.macros.package(name) or self.macros.in_package(DBT, name) or missing

    def _dbt_names(self) -> dict[str, Any]:
        warehouse = self._unknown("the result of a query, which needs the warehouse")

        def run_query(sql: Any = "", **_: Any) -> Any:
            self._ask(sql)
            return warehouse

        target = self._project.target
        builtins = {"ref": self._ref, "source": self._source, "var": _Var(self._var, self._has_var)}
        return {
            **builtins,
            "function": lambda *names: self._refer(Reference(str(names[-1]), function=True)),
            "builtins": Members(**builtins, config=lambda *a, **k: self._config(*a, **k)),
            "context": _Everything(self._lookup),
            "env_var": self._env_var,
            "is_incremental": self._is_incremental,
            "should_full_refresh": lambda: not self._is_incremental(),
            "target": self._target(),
            "adapter": self._adapter(),
            "api": Members(
                Relation=Members(create=self._create_relation),
                Column=Members(
                    create=lambda name, dtype="": Column(target, name, dtype),
                    translate_type=lambda dtype: dtype,
                    numeric_type=lambda dtype, precision, scale: f"{dtype}({precision}, {scale})",
                ),
            ),
            "load_relation": self._existing,
            "load_cached_relation": self._existing,
            "get_columns_in_relation": self._columns_in_relation,
            "run_query": run_query,
            "load_result": lambda *_: warehouse,
            "statement": self._run_block,
            "set_sql_header": self._run_block,
            "log": _nothing,
            "print": _nothing,
            "return": _return,
            "render": lambda source: self.render(str(source)),
            "doc": self._doc,
            "exceptions": _Everything(lambda name: _nothing if name.startswith("warn") else _raise),
            "project_name": self._project.name,
            "dbt_version": "1.10.0",
        }

    def _doc(self, *names: Any) -> str:
        self.uses[Use.DOC, text(names[-1])] = None
        return self._project.docs.get(text(names[-1]), "")

    def ask_again(self, variable: str) -> None:
        """Puts one of an earlier run's `variables` among this run's."""
        (self._env_var if variable.startswith("$") else self._var)(variable.removeprefix("$"))

    def _ask(self, query: Any) -> None:
        """A part that is not known, such as another query's result, stands as a name."""
        self.run.queries.append(MARKER.sub("unknown", unmarked(str(query))))

    def _run_block(self, *_: Any, caller: Callable[[], Any] = str, **__: Any) -> str:
        """The body of a `{% call %}` is a query, and no part of the model's SQL."""
        self._ask(caller())
        return ""

    def _config(self, *given: Any, **named: Any) -> str:
        return Config(self.run.node.config, not self.run.execute)(*given, **named) if self.run.node else ""

    def _target(self) -> "_Everything":
        target = self._project.target
        database = target.database or self._unknown(NO_DATABASE)
        schema = target.schema or self._unknown(NO_SCHEMA)
        known = {"name": target.name or "prod", "type": target.adapter or "postgres", "threads": 1}
        known |= {"target_name": known["name"], "profile_name": self._project.profile}
        known |= dict.fromkeys(("database", "dbname", "project", "catalog"), database)
        known |= dict.fromkeys(("schema", "dataset"), schema)
        return _Everything(lambda key: known.get(key, self._unknown(f"target.{key} is not read")))

    def _adapter(self) -> "_Everything":
        target = self._project.target
        known = {
            "dispatch": lambda *args, **kwargs: self.macros.dispatch(*args, **kwargs),
            "quote": lambda name: name if isinstance(name, Unknown) else target.quote(str(name)),
            "type": lambda: target.adapter or "postgres",
            "get_columns_in_relation": self._columns_in_relation,
            "get_relation": lambda *args, **kwargs: self._existing(self._create_relation(*args, **kwargs)),
        }
        return _Everything(lambda key: known.get(key) or self._unknown(f"adapter.{key} needs the warehouse"))

    @cached_property
    def _graph(self) -> dict[str, Any]:
        nodes = self._project.nodes.values()
        return {
            "nodes": {node.id: NodeView(node) for node in nodes if node.kind != SOURCE},
            "sources": {node.id: NodeView(node) for node in nodes if node.kind == SOURCE},
            "exposures": {},
            "metrics": {},
        }

    def _ref(self, *names: Any, version: Any = None, v: Any = None) -> Any:
        package = str(names[0]) if len(names) > 1 else ""
        return self._refer(Reference(str(names[-1]), package, text(v if version is None else version)))

    def _source(self, source_name: Any, table_name: Any) -> Any:
        return self._refer(Reference(str(table_name), source=str(source_name)))

    def _refer(self, reference: Reference) -> Any:
        if cause := self.sandbox.unknowns.cause(reference.source + reference.name):
            return self._unknown(cause.why)
        self.run.references.append(reference)
        node = self.references.find(reference, self.run.node) if self.run.execute else None
        if node:
            return self.relation(node)
        if elsewhere := self.references.elsewhere(reference):
            return Relation(replace(self._project.target, three_parts=True), *elsewhere.parts)
        return Relation(self._project.target, None, reference.source, reference.name)

    def _create_relation(
        self, database: Any = None, schema: Any = None, identifier: Any = None, **_: Any
    ) -> Any:
        return Relation(self._project.target, database, schema, identifier)

    def _existing(self, relation: Any) -> Any:
        """A table that a template names is taken to exist. The model's own does only on a later run."""
        if self.run.node and relation == self.relation(self.run.node):
            return relation if self._is_incremental() else None
        return relation

    def _is_incremental(self) -> bool:
        self.run.asked_if_incremental = True
        return self.run.incremental

    def _columns_of(self, relation: Any) -> TableSchema:
        if not self.run.execute or not isinstance(relation, Relation):
            return TableSchema(complete=not self.run.execute)
        self.run.read_columns = self.run.guessed = True
        with self.sandbox.budget.paused():
            return self._schema_of(table_of(relation))

    def _columns_in_relation(self, relation: Any) -> Any:
        """Where the list may be incomplete, it ends in an unknown that stands for the rest."""
        target, schema = self._project.target, self._columns_of(relation)
        name = table_of(relation) if isinstance(relation, Relation) else "a table"
        no_type = self._unknown(f"the types of the columns of {name} are not known")
        columns: list[Any] = [Column(target, target.fold(c.name), c.type or no_type) for c in schema.columns]
        if schema.complete:
            return columns
        star = target.star(column.name for column in schema.columns)
        rest = self._unknown(f"not all the columns of {name} are known", star=star)
        return [*columns, rest] if columns else rest

    def _variables(self) -> dict[str, Any]:
        package = self.run.node.package if self.run.node else self.run.package
        return self._project.variables.get(package) or self._project.variables.get(self._project.name, {})

    def _has_var(self, name: str) -> bool:
        self.uses[Use.VARIABLE, str(name)] = None
        return name in self._options.variables or name in self._variables()

    def _var(self, name: str, default: Any = missing) -> Any:
        value = self._value_of(name, default)
        if is_credential_name(str(name)) and type(value) in (str, int) and value:
            self.run.used_a_secret = True
            self.run.variables.pop(name, None)
            return self._unknown("a secret")
        return value

    def _value_of(self, name: str, default: Any) -> Any:
        # dbt renders dbt_project.yml before it reads the `vars` in it.
        is_given = name in self._options.variables or name in self._project.early_variables
        if self.run.in_project_file and default is not missing and not is_given:
            return default
        if not self._has_var(name):
            self.run.variables[str(name)], self.run.guessed = "", True
            self.run.unset += [str(name)] if default is missing else []
            return self._unknown(f"the variable {name} has no value") if default is missing else default
        if name in self._options.variables:
            value = self._names["fromyaml"](self._options.variables[name], self._options.variables[name])
        else:
            value = deepcopy(self._variables()[name])
            if isinstance(value, str) and "{" in value:
                # Its own calls of `var` and `env_var` are recorded.
                return self.render(value)
        self.run.variables[name] = str(value) or "''"
        return value

    def _env_var(self, var: str, default: Any = missing) -> Any:
        self.uses[Use.ENVIRONMENT, str(var)] = None
        if is_marked(var) or is_secret(var, self._options.environment.get(var, "")):
            self.run.used_a_secret = True
            return self._unknown("a secret")
        if var in self._options.environment:
            self.run.variables[f"${var}"] = self._options.environment[var] or "''"
            return self._options.environment[var]
        self.run.guessed = True
        if default is missing:
            self.unset_environment.add(var)
            return self._unknown(f"the environment variable {var} was not given")
        self.defaulted_environment.add(var)
        return default


class _Var:
    def __init__(self, get: Callable[..., Any], has_var: Callable[[str], bool]) -> None:
        self._get, self.has_var = get, has_var

    def __call__(self, var_name: str, default: Any = missing) -> Any:
        return self._get(var_name, default)


class _Everything:
    """An object that has an answer for every attribute."""

    def __init__(self, answer: Callable[[str], Any]) -> None:
        self._answer = answer

    def __getitem__(self, key: str) -> Any:
        if not isinstance(key, str) or (value := self._answer(key)) is missing:
            raise KeyError(key)
        return value

    def get(self, key: str, default: Any = None) -> Any:
        value = self._answer(key)
        return default if value is missing else value

    def __iter__(self) -> Any:
        return iter(())

    def __contains__(self, key: str) -> bool:
        return self._answer(key) is not missing

    def __repr__(self) -> str:
        return "<object>"


def _nothing(*_: Any, **__: Any) -> str:
    return ""


def _return(value: Any = None) -> None:
    raise Return(value)


def _raise(message: Any = "the template raises an error", *_: Any, **__: Any) -> None:
    raise TemplateRuntimeError(str(message))
