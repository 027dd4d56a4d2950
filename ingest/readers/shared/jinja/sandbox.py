"""Jinja's sandbox, with limits on cost and with unknown values that pass through every operation."""

import operator
from collections.abc import Callable, Iterator
from functools import wraps
from types import BuiltinMethodType, GeneratorType
from typing import Any

from jinja2 import Undefined
from jinja2.runtime import Context, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import LRUCache, Namespace, missing

from ingest.readers.shared.jinja.limits import MAX_CALL_DEPTH, Budget, LimitExceeded
from ingest.readers.shared.jinja.unknown import Unknown, Unknowns, is_marked, strings_in
from ingest.readers.shared.loose_json import truthy

# After these, a table's unlisted columns are still just those columns.
_KEEPS_COLUMNS = {"name", "column", "quoted", "lower", "upper", "strip", "trim", "list", "join", "string"}
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "lteq": operator.le,
    "gt": operator.gt,
    "gteq": operator.ge,
}


class _Missing(Undefined):
    """As in dbt, an undefined name prints as nothing. Calling it is left to `Sandbox.call`."""

    __slots__ = ()


class _Namespace(Namespace):
    def __repr__(self) -> str:
        return "<namespace>"


class _Context(Context):
    def resolve_or_missing(self, key: str) -> Any:
        if key in self.vars:
            return self.vars[key]
        assert isinstance(self.environment, Sandbox)
        found = self.environment.lookup(key)
        return self.parent.get(key, missing) if found is missing else found


class Sandbox(SandboxedEnvironment):
    """Templates take their names from `lookup`, so a macro is compiled once and serves every model."""

    context_class = _Context
    intercepted_binops = frozenset({"+", "-", "*", "/", "//", "%", "**"})

    def __init__(self) -> None:
        super().__init__(
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], undefined=_Missing, optimized=False
        )
        self.unknowns = Unknowns()
        self.budget = Budget()
        self.lookup: Callable[[str], Any] = lambda name: missing
        self.missing_macros: set[str] = set()
        self.compiled = LRUCache(64)
        """The latest scripts, by their source. A hook in dbt_project.yml is run for every model."""
        self.concat = lambda chunks: self.budget.join(chunks)  # type: ignore[method-assign]
        self.globals["namespace"] = _Namespace
        for name in ("random", "pprint", "urlize"):
            del self.filters[name]
        del self.globals["lipsum"]
        self.filters |= {"as_bool": truthy, "as_number": _number, "as_text": str, "as_native": lambda x: x}
        self.filters = {name: self._guarded(name, function) for name, function in self.filters.items()}
        self.tests = {name: self._guarded_test(function) for name, function in self.tests.items()}
        # `templates` weaves these in. No template can spell their names.
        self.filters |= {
            "<turns>": self.turns,
            "<weighed>": self._weighed,
            "<compare>": self._compare,
            "<slice>": self._slice,
            "<printed>": lambda value: self.budget.made(str(self._weighed(value))),
            "<concat>": lambda parts: self.budget.join(str(self._weighed(part)) for part in parts),
        }

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Unknown):
            return obj if attribute in _KEEPS_COLUMNS else self.unknowns.derived(obj)
        if isinstance(obj, _Missing):
            return self.undefined(name=f"{obj._undefined_name}.{attribute}")
        return super().getattr(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Unknown | _Missing):
            return self.getattr(obj, str(argument))
        if isinstance(argument, Unknown):
            return self.unknowns.derived(argument)
        return super().getitem(obj, argument)

    def call(__self, __context: Context, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        self, function, budget = __self, __obj, __self.budget
        budget.step()
        values = [
            *args,
            *(value for key, value in kwargs.items() if key not in ("_loop_vars", "_block_vars")),
        ]
        if isinstance(function, Unknown):
            return function
        if isinstance(function, _Missing):
            return self.missing_macro(str(function._undefined_name), values)
        name = getattr(function, "__name__", "")
        receiver = getattr(getattr(function, "__wrapped__", function), "__self__", None)
        if isinstance(function, BuiltinMethodType) or isinstance(receiver, str):
            if name == "join" and args and isinstance(args[0], GeneratorType):
                values = [list(args[0])]
                args = tuple(values)
            budget.check_call(name, values if isinstance(receiver, list | dict) else [receiver, *values])
        elif not isinstance(function, Macro):
            budget.weigh(values)
        if budget.depth >= MAX_CALL_DEPTH:
            raise LimitExceeded(f"macros call each other over {MAX_CALL_DEPTH} deep")
        budget.depth += 1
        try:
            return budget.made(super().call(__context, function, *args, **kwargs))
        except (TypeError, ValueError, AttributeError):
            if (unknown := _first_unknown(values)) is None:
                raise
            return self.unknowns.derived(unknown)
        finally:
            budget.depth -= 1

    def missing_macro(self, name: str, arguments: list[Any]) -> Unknown:
        self.missing_macros.add(name)
        return self.unknowns.make(f"the macro {name} is not in the project", strings_in(arguments))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        unknown = _first_unknown([left, right])
        if unknown is not None:
            if operator == "+" and (isinstance(left, list) or isinstance(right, list)):
                return self.budget.made([*left, *right])
            if operator != "+" or not (isinstance(left, str) and isinstance(right, str)):
                return self.unknowns.derived(unknown)
        self.budget.check_operator(operator, left, right)
        return self.budget.made(super().call_binop(context, operator, left, right))

    def _guarded(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        first = 1 if hasattr(function, "jinja_pass_arg") else 0

        @wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            self.budget.step()
            subject = args[first]
            if isinstance(subject, Unknown):
                steps = [*args[first + 1 :], *kwargs.values()] if name == "map" else [name]
                kept = all(isinstance(step, str) and step in _KEEPS_COLUMNS for step in steps)
                return subject if kept else self.unknowns.derived(subject)
            if isinstance(subject, GeneratorType):
                args = (*args[:first], list(self.turns(subject)), *args[first + 1 :])
            values = [*args[first:], *kwargs.values()]
            self.budget.check_call(name, values)
            if name in ("length", "count") and isinstance(subject, list):
                unknown = _first_unknown(subject)
                if unknown is not None:
                    return self.unknowns.derived(unknown)
            return self.budget.made(function(*args, **kwargs))

        return guarded

    def _guarded_test(self, function: Any) -> Callable[..., Any]:
        @wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            self.budget.step()
            if len(args) > 1:
                self.budget.weigh(args)
                if isinstance(args[0], Unknown):
                    return self.unknowns.guess(args[0], function is operator.ne)
            return function(*args, **kwargs)

        return guarded

    def turns(self, items: Any) -> Iterator[Any]:
        for item in items:
            self.budget.step()
            yield item

    def _weighed(self, value: Any) -> Any:
        if type(value) is not str:
            self.budget.weigh(value)
        return value

    def _slice(self, value: Any, *bounds: Any) -> Any:
        unknown = _first_unknown([value, *bounds])
        return self.budget.made(value[slice(*bounds)]) if unknown is None else self.unknowns.derived(unknown)

    def _compare(self, left: Any, comparison: str, right: Any) -> bool:
        self._weighed(left)
        self._weighed(right)
        if comparison in ("in", "notin"):
            return self._contains(right, left) == (comparison == "in")
        for one, other in ((left, right), (right, left)):
            if isinstance(one, Unknown) and other is not None:
                # Most likely it is not any one value, and is more than nothing.
                return self.unknowns.guess(one, comparison in ("ne", "gt", "gteq"))
        return _COMPARISONS[comparison](left, right)

    def _contains(self, container: Any, item: Any) -> bool:
        if isinstance(container, Unknown):
            return self.unknowns.guess(container, bool(container._cause.star))
        if isinstance(item, Unknown):
            return bool(container) and self.unknowns.guess(item, False)
        if item in container:
            return True
        marked = next(filter(is_marked, container), None) if isinstance(container, list) else None
        return marked is not None and self.unknowns.guess(marked, True)


def _first_unknown(values: list[Any]) -> Unknown | None:
    return next((value for value in values if isinstance(value, Unknown)), None)


def _number(value: Any) -> int | float:
    return float(value) if "." in str(value) else int(value)
