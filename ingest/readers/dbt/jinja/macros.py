"""The project's macros: where a name leads, `adapter.dispatch`, and what a failing macro costs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from jinja2 import Template, TemplateRuntimeError, TemplateSyntaxError
from jinja2.runtime import Macro

from ingest.readers.dbt.jinja.blocks import Block, blocks
from ingest.readers.dbt.nodes import Project
from ingest.readers.dbt.uses import Use, Uses
from ingest.readers.shared.jinja.limits import LimitExceeded
from ingest.readers.shared.jinja.sandbox import Sandbox
from ingest.readers.shared.jinja.templates import compile_macro, failing_line
from ingest.readers.shared.jinja.unknown import strings_in
from ingest.readers.shared.loose_json import text, texts
from ingest.readers.shared.reading import InputProblem

Function = Callable[..., Any]
DBT = "dbt"
_PARENT_ADAPTERS = {"redshift": "postgres", "databricks": "spark", "synapse": "fabric", "sqlserver": "fabric"}


class Return(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


@dataclass
class _Definition:
    package: str
    file: str
    block: Block
    compiled: tuple[Macro, Template] | None = None


@dataclass(frozen=True)
class Builtins:
    """Our own versions of one package's macros."""

    fallbacks: Mapping[str, Function]
    """For when the package is not installed."""
    overrides: Mapping[str, Function]
    """For macros that would ask the warehouse: these serve even where the package is installed."""


class Package:
    """`dbt_utils` in `dbt_utils.star(...)`."""

    def __init__(self, macros: "Macros", name: str) -> None:
        self._macros, self._name = macros, name

    def __getitem__(self, name: str) -> Function:
        missing = f"{self._name}.{name}"
        return self._macros.in_package(self._name, name) or self._macros.missing(missing)

    def get(self, name: str, default: Any = None) -> Any:
        return self._macros.in_package(self._name, name) or default

    def __iter__(self) -> Iterator[str]:
        return iter(self._macros.names_in(self._name))

    def __repr__(self) -> str:
        return self._name


class Macros:
    def __init__(self, sandbox: Sandbox, project: Project, uses: Uses) -> None:
        self._sandbox, self._project, self._uses = sandbox, project, uses
        self._defined: dict[str, dict[str, _Definition]] = {project.name: {}}
        self._running: list[str] = []
        self.builtins: dict[str, Builtins] = {}
        self.failures: list[InputProblem] = []
        self.refusals: list[str] = []
        """Why they fail, for those failures that are not down to how they are rendered here."""
        self.builtins_called = 0
        adapter = project.target.adapter
        self._prefixes = texts([adapter, _PARENT_ADAPTERS.get(adapter), "default"])
        for file in project.macros:
            package = DBT if file.package in [f"dbt_{prefix}" for prefix in self._prefixes] else file.package
            for block in blocks(file.text, "macro"):
                self._defined.setdefault(package, {})[block.name] = _Definition(package, file.file, block)

    def definitions(self) -> Iterator[tuple[str, str, tuple[str, Block]]]:
        """Each macro's package and name, and its file and text."""
        for package, defined in self._defined.items():
            yield from ((package, name, (each.file, each.block)) for name, each in defined.items())

    def _find(self, package: str, name: str) -> _Definition | None:
        """Every look-up comes here, so that a rendering that is kept knows what it rests on."""
        self._uses[Use.MACRO, str(name)] = None
        return self._defined.get(package, {}).get(name)

    def own(self, name: str, package: str) -> Function | None:
        """An unqualified name, as a node of that package sees it. These come before dbt's own names."""
        for candidate in (package, self._project.name, *self._running[-1:]):
            if candidate != DBT and self._find(candidate, name):
                return self.in_package(candidate, name)
        return None

    def package(self, name: str) -> Package | None:
        return Package(self, name) if name in self._defined or name in self.builtins else None

    def names_in(self, package: str) -> list[str]:
        self._uses[Use.MACRO_NAMES, ""] = None
        return list(self._defined.get(package, ()))

    def in_package(self, package: str, name: str) -> Function | None:
        definition = self._find(package, name)
        if ours := self.builtins.get(package):
            function = ours.overrides.get(name) or (None if definition else ours.fallbacks.get(name))
            if function:
                order = [other for other in self._search_order(package) if other != package]
                return self.implementation(name, order) or self._forgiving(f"{package}.{name}", function)
            prefix, _, plain = name.partition("__")
            if not definition and prefix in self._prefixes:
                self.builtins_called += 1
                return ours.overrides.get(plain) or ours.fallbacks.get(plain)
        return self._callable(definition) if definition else None

    def missing(self, name: str) -> Function:
        return lambda *args, **kwargs: self._sandbox.missing_macro(name, [*args, *kwargs.values()])

    def dispatch(self, macro_name: str, macro_namespace: Any = None, packages: Any = None) -> Function:
        namespace = text(macro_namespace)
        order = self._search_order(namespace) if namespace else [*texts(macro_namespace, packages)]
        order = order or [self._project.name, *self._running[-1:], DBT]
        return (
            self.implementation(macro_name, order)
            or self.in_package(namespace or DBT, f"default__{macro_name}")
            or self.missing(f"{self._prefixes[0]}__{macro_name}")
        )

    def _search_order(self, namespace: str) -> list[str]:
        return self._project.dispatch.get(namespace) or [self._project.name, namespace]

    def implementation(self, name: str, packages: list[str]) -> Function | None:
        for package in packages:
            for prefix in self._prefixes:
                if definition := self._find(package, f"{prefix}__{name}"):
                    return self._callable(definition)
        return None

    def _forgiving(self, name: str, function: Function) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            self.builtins_called += 1
            try:
                return function(*args, **kwargs)
            except (TypeError, ValueError, AttributeError, LookupError):
                why = f"the arguments of {name} were not understood"
                return self._sandbox.unknowns.make(why, strings_in([*args, *kwargs.values()]))

        return call

    def _callable(self, definition: _Definition) -> Function:
        return _Callable(lambda *args, **kwargs: self._run(definition, args, kwargs), definition.block.name)

    def _run(self, definition: _Definition, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """A macro that fails gives an unknown value, and the rest of the model stands."""
        unknowns = self._sandbox.unknowns
        guesses = len(unknowns.guesses)
        self._running.append(definition.package)
        try:
            definition.compiled = definition.compiled or compile_macro(self._sandbox, definition.block.source)
            return definition.compiled[0](*args, **kwargs)
        except Return as result:
            return result.value
        except (LimitExceeded, RecursionError):
            raise
        except Exception as error:
            arguments = strings_in([*args, *kwargs.values()])
            if len(unknowns.guesses) > guesses:
                return unknowns.make(unknowns.guesses[-1], arguments)
            why = f"the macro {definition.block.name} fails: {describe(error)}"
            self.failures.append(InputProblem(definition.file, _line(definition, error), why))
            self.refusals += [why] if stops_dbt(error) and not unknowns.guesses else []
            return unknowns.make(why, arguments)
        finally:
            self._running.pop()


class _Callable:
    """Unlike a function, it prints without an address."""

    def __init__(self, function: Function, name: str) -> None:
        self._function, self._name = function, name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __repr__(self) -> str:
        return self._name


def _line(definition: _Definition, error: Exception) -> int:
    within = 1
    if definition.compiled:
        within = failing_line(definition.compiled[1], error.__traceback__)
    elif isinstance(error, TemplateSyntaxError):
        within = error.lineno
    return definition.block.line + within - 1


def stops_dbt(error: BaseException | None) -> bool:
    """A syntax error, `raise_compiler_error`, or a macro that is called with the wrong arguments."""
    miscalled = isinstance(error, TypeError) and str(error).startswith("macro ")
    return miscalled or type(error) in (TemplateSyntaxError, TemplateRuntimeError)


def describe(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "the template is nested too deeply"
    message = error.message if isinstance(error, TemplateSyntaxError) else str(error)
    return " ".join((message or type(error).__name__).split())[:300]
