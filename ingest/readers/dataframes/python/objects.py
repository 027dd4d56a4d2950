"""What the code itself defines: scopes, functions, classes and modules."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ingest.readers.dataframes.python.builtins import Partial
from ingest.readers.dataframes.python.operations import call
from ingest.readers.dataframes.python.run import MOST_DEPTH, NotUnderstood, active
from ingest.readers.dataframes.python.values import FUNCTIONS, Unknown, Value, imported

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_NOT_LOGIC = frozenset({"annotation", "returns", "type_comment", "ctx", "kind", "decorator_list", "name"})


@dataclass(eq=False)
class Scope:
    module: Module
    parent: Scope | None = None
    variables: dict[str, Any] = field(default_factory=lambda: active().fresh({}))
    outer_names: set[str] = field(default_factory=set)
    """Those declared global or nonlocal."""
    is_class: bool = False
    yielded: list[Any] | None = None

    def owner(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.parent
        return scope

    def get(self, name: str) -> Any:
        if owner := self.owner(name):
            return owner.variables[name]
        dotted = (f"{module}.{name}" for module in reversed(self.module.star_imports))
        return imported(next((each for each in dotted if each in FUNCTIONS), f"builtins.{name}"))

    def set(self, name: str, value: Any) -> None:
        owner = self
        if name in self.outer_names and self.parent:
            owner = self.parent.owner(name) or self.module.scope
        active().touch(owner.variables)
        owner.variables[name] = value

    def inner(self) -> Scope:
        return Scope(self.module, self)

    def at(self, line: int | None) -> None:
        if self.module.is_main and line:
            active().line = line


class Module(Value):
    """A file or a folder of the repository."""

    def __init__(self, path: str, find: Callable[[Module, str, int], Any], is_main: bool = False) -> None:
        self.path, self.find, self.is_main = path, find, is_main
        self.star_imports: list[str] = []
        self.scope = Scope(self, variables={"__name__": "__main__" if is_main else path, "__file__": path})

    def attribute(self, name: str) -> Any:
        variables = self.scope.variables
        return variables[name] if name in variables else self.find(self, name, 1)

    def set_attribute(self, name: str, value: Any) -> None:
        self.scope.set(name, value)

    def contents(self) -> Any:
        return self.path


class Function(Value):
    def __init__(
        self, node: Definition, scope: Scope, defaults: dict[str, Any], body: Callable[[Scope], Any]
    ) -> None:
        self.node, self.scope, self.defaults, self.body = node, scope, defaults, body
        self.entered: list[int] = []
        """For each call that is under way, how many arms were open when it began."""
        self.binding = "instance"
        """As a class's member: `instance`, `staticmethod`, `classmethod` or `property`."""
        self.attributes: dict[str, Any] = {"__name__": getattr(node, "name", "<lambda>")}

    def attribute(self, name: str) -> Any:
        return self.attributes[name]

    def set_attribute(self, name: str, value: Any) -> None:
        self.attributes[name] = value

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        run = active()
        run.called.add(self.node)
        if run.depth >= MOST_DEPTH:
            raise NotUnderstood
        if self.entered and self.entered[-1] < run.open_arms:
            return Unknown("a recursion", self, args, kwargs)  # Only the run knows where it ends.
        scope = self.scope.inner()
        scope.variables.update(self._bound(args, kwargs))
        line = run.line
        run.depth += 1
        self.entered.append(run.open_arms)
        try:
            return self.body(scope)
        except RecursionError:
            raise NotUnderstood from None
        finally:
            self.entered.pop()
            run.depth -= 1
            run.line = line

    def not_understood(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if name == "call":
            active().report(f"the function {self.attributes['__name__']} is not followed to its end")
        return super().not_understood(name, args, kwargs)

    def _bound(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """A parameter that is given nothing is unknown, as a framework may fill it."""
        spec = self.node.args
        positional = [each.arg for each in spec.posonlyargs + spec.args]
        names = positional + [each.arg for each in spec.kwonlyargs]
        given = self.defaults | dict(zip(positional, args, strict=False)) | kwargs
        bound = {
            name: given[name] if name in given else Unknown("a parameter", index)
            for index, name in enumerate(names)
        }
        if spec.vararg:
            bound[spec.vararg.arg] = args[len(positional) :]
        if spec.kwarg:
            bound[spec.kwarg.arg] = {name: value for name, value in kwargs.items() if name not in names}
        return bound

    def contents(self) -> Any:
        """Its code with its own names numbered, and the values of the other names that it uses."""
        return [list(self.defaults.values()), *self._tokens(self.node, {})]

    def _tokens(self, node: Any, numbers: dict[str, int]) -> Iterator[Any]:
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
            yield numbers.setdefault(node.arg if isinstance(node, ast.arg) else node.id, len(numbers))
        elif isinstance(node, ast.Name):
            is_outer = node.id not in numbers and (self.scope.owner(node.id) or node.id in vars(builtins))
            yield self.scope.get(node.id) if is_outer else numbers.setdefault(node.id, len(numbers))
        elif isinstance(node, list):
            for each in node:
                yield from self._tokens(each, numbers)
        elif not isinstance(node, ast.AST):
            yield node
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield type(node).__name__
            for name, child in ast.iter_fields(node):
                if name not in _NOT_LOGIC or isinstance(node, ast.alias):
                    yield from self._tokens(child, numbers)


class Class(Value):
    def __init__(self, node: ast.ClassDef, members: dict[str, Any], bases: list[Any]) -> None:
        self.node, self.bases = node, [each for each in bases if isinstance(each, Class)]
        self.members: dict[str, Any] = {}
        self.fields: list[str] = []
        """What a dataclass takes, in order."""
        for base in reversed(self.bases):
            self.members |= base.members
            self.fields += base.fields
        self.members |= members
        annotated = (each.target for each in node.body if isinstance(each, ast.AnnAssign))
        self.fields += [each.id for each in annotated if isinstance(each, ast.Name)]

    def attribute(self, name: str) -> Any:
        return self.member(name, None)

    def set_attribute(self, name: str, value: Any) -> None:
        active().touch(self.members)
        self.members[name] = value

    def member(self, name: str, instance: Instance | None) -> Any:
        member = self.members[name]
        if not isinstance(member, Function) or member.binding == "staticmethod":
            return member
        if member.binding == "classmethod":
            return Partial(member, self)
        if instance is None:
            return member
        return call(member, instance) if member.binding == "property" else Partial(member, instance)

    def call(self, /, *args: Any, **kwargs: Any) -> Instance:
        instance = Instance(self, active().fresh({}))
        if "__init__" in self.members:
            call(self.members["__init__"], instance, *args, **kwargs)
        else:
            instance.attributes.update(zip(self.fields, args, strict=False), **kwargs)
        return instance

    def contents(self) -> Any:
        return self.members


class Instance(Value):
    def __init__(self, kind: Class, attributes: dict[str, Any]) -> None:
        self.kind, self.attributes = kind, attributes

    def attribute(self, name: str) -> Any:
        if name in self.attributes:
            return self.attributes[name]
        return self.kind.member(name, self) if name in self.kind.members else Unknown(name, self.attributes)

    def set_attribute(self, name: str, value: Any) -> None:
        active().touch(self.attributes)
        self.attributes[name] = value

    def call(self, /, *args: Any, **kwargs: Any) -> Any:
        return call(self.kind.member("__call__", self), *args, **kwargs)
