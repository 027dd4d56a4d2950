"""Follows a file from its top, the repository's modules that it imports, and its entry functions."""

import ast
import posixpath
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from ingest.readers.dataframes.python import operations, settings
from ingest.readers.dataframes.python.objects import Class, Function, Module
from ingest.readers.dataframes.python.run import MOST_CHARACTERS, MOST_DEPTH, Raised, active
from ingest.readers.dataframes.python.statements import run_block
from ingest.readers.dataframes.python.values import FUNCTIONS, Imported, imported
from ingest.readers.shared.files import BadInput

MOST_MODULES = 100
"""Of the repository, that one file may import."""
MOST_SOURCE_CHARACTERS = 4 * MOST_CHARACTERS

Loader = Callable[[str], str | None]
"""The text of a file of the repository, by its path."""


def parse(text: str) -> ast.Module:
    if len(text) > MOST_SOURCE_CHARACTERS:
        raise BadInput(f"it has more than {MOST_SOURCE_CHARACTERS:,} characters of Python")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.removeprefix("\ufeff"))
    except SyntaxError as error:
        raise BadInput(f"it is not valid Python: {error.msg}", error.lineno or 1) from None
    except (ValueError, RecursionError, MemoryError):
        raise BadInput("it is nested too deeply, or is not text") from None


class Importer:
    def __init__(self, load: Loader) -> None:
        self.load = load
        self.modules: dict[str, Module | None] = {}
        self.libraries = sys.stdlib_module_names | {name.partition(".")[0] for name in FUNCTIONS}

    def find(self, importer: Module, name: str, level: int) -> Any:
        """The module that an import names. `level` counts its leading dots."""
        folders = [str(each) for each in PurePosixPath(importer.path).parents]
        if level:
            folders = folders[level - 1 : level]
        elif name.partition(".")[0] in self.libraries:
            return imported(name)
        else:
            folders.append("src")
        for folder in folders:
            stem = posixpath.normpath(posixpath.join(folder, *name.split(".")))
            for path in (f"{stem}.py", posixpath.normpath(f"{stem}/__init__.py")):
                if module := self._module(path):
                    return module
        return _Folder(name, lambda inner: self.find(importer, f"{name}.{inner}".lstrip("."), level))

    def _module(self, path: str) -> Module | None:
        run = active()
        if path not in self.modules:
            self.modules[path] = None
            has_room = sum(map(bool, self.modules.values())) < MOST_MODULES and run.depth < MOST_DEPTH
            text = self.load(path) if has_room else None
            if text is not None:
                self._run(path, text)
        return self.modules[path]

    def _run(self, path: str, text: str) -> None:
        run = active()
        try:
            tree = parse(text)
        except BadInput as error:
            run.report(f"{path} cannot be read (line {error.line}: {error.message})")
            return
        module = self.modules[path] = Module(path, self.find)
        outputs, scripts = len(run.outputs), len(run.scripts)
        run.depth += 1
        with suppress(Raised), run.for_good():
            run_block(tree.body, module.scope)
        run.depth -= 1
        # What a module writes on import is that file's own work.
        del run.outputs[outputs:], run.scripts[scripts:]


class _Folder(Imported):
    """A library, or a folder of the repository that has no `__init__.py`."""

    def __init__(self, name: str, find: Callable[[str], Any]) -> None:
        super().__init__(name)
        self.find = find

    def attribute(self, name: str) -> Any:
        return self.find(name)

    def contents(self) -> Any:
        return self.name


def call_entry_functions() -> None:
    """Follows what nothing in the file calls: a scheduler or another file does."""
    run = active()
    while pending := {node: each for node, each in run.uncalled.items() if node not in run.called}:
        used = {name for node in pending for name in _names_in(node) - {node.name}}
        for node in [each for each in pending if each.name not in used] or list(pending)[:1]:
            if node not in run.called:
                run.called.add(node)
                run.line = node.lineno
                run.attempt(partial(_enter, pending[node]))


def _enter(entry: Function | Class) -> None:
    made = operations.call(entry, **_overridable(entry))
    if isinstance(entry, Class):
        methods = {name: each for name, each in entry.members.items() if isinstance(each, Function)}
        used = {name for each in methods.values() for name in _names_in(each.node)}
        for name in sorted(methods, key=used.__contains__):
            if methods[name].node not in active().called:
                with suppress(Raised):
                    operations.call(operations.attribute(made, name), **_overridable(methods[name]))


def _overridable(entry: Function | Class) -> dict[str, Any]:
    """An unseen caller may set a flag either way, so its default decides nothing."""
    function = entry.members.get("__init__") if isinstance(entry, Class) else entry
    defaults = function.defaults if isinstance(function, Function) else {}
    return {
        name: settings.setting(index, value)
        for index, (name, value) in enumerate(defaults.items())
        if isinstance(value, str | bool | None)
    }


def _names_in(node: ast.AST) -> set[str]:
    nodes = list(ast.walk(node))
    active().spend(len(nodes) // 20)
    return {getattr(each, "id", None) or getattr(each, "attr", "") for each in nodes}
