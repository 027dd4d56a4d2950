"""LookML projects, and the views and explores that each of their models sees."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, reduce

from graph.core.sql_types import Defaults
from graph.core.words import listed
from ingest.readers.looker.syntax import Block, overlaid
from ingest.readers.shared.files import InputFile, Root
from ingest.readers.shared.tiles import CannotLower

MANIFEST = "manifest.lkml"
CONSTANT = re.compile(r"@\{\s*(\w+)\s*\}")
_MODEL = ".model.lkml"


@dataclass(eq=False)
class Project:
    root: Root
    folder: str
    files: list[InputFile] = field(default_factory=list)
    parsed: dict[str, Block] = field(default_factory=dict)
    """By path from the root."""
    others: dict[str, "Project"] = field(default_factory=dict)
    """Those that it can import, by name."""

    @cached_property
    def manifest(self) -> Block:
        return self.parsed.get(posixpath.join(self.folder, MANIFEST)) or Block("file")

    @cached_property
    def name(self) -> str:
        models = sorted(filter(None, (model_name(file.path) for file in self.files)))
        return self.manifest.get("project_name") or next(iter(models), "")

    @cached_property
    def constants(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for dependency in self.manifest.all("local_dependency", "remote_dependency"):
            other = self.others.get(dependency.name or dependency.get("project"))
            given = [*(other.manifest.all("constant") if other else ()), *dependency.all("override_constant")]
            found |= {each.name: each.get("value") for each in given}
        return found | {each.name: each.get("value") for each in self.manifest.all("constant")}

    def filled(self, name: str) -> str:
        """Text with the known LookML constants filled in."""
        return CONSTANT.sub(lambda found: self.constants.get(found[1], found[0])[:200], name)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in sorted(self.parsed):
            found[posixpath.basename(path).partition(".")[0]].append(path)
        return found

    def matching(self, pattern: str, beside: str) -> list[str]:
        """The files that an `include` in the file `beside` names."""
        folder = posixpath.dirname(beside)
        tops = [folder]
        if pattern.startswith("/"):
            # With no manifest to mark it, the project's top may be any folder above.
            parts = folder.split("/")
            tops = [self.folder, *("/".join(parts[:count]) for count in range(1, len(parts) + 1))]
        stem = posixpath.basename(pattern).partition(".")[0]
        paths = sorted(self.parsed) if "*" in stem else self._by_stem.get(stem, [])
        for top in tops:
            wanted = posixpath.normpath(posixpath.join(top, pattern.lstrip("/"))).split("/")
            if found := [path for path in paths if _matches(wanted, path.split("/"))]:
                return found
        return []


def model_name(path: str) -> str:
    name = posixpath.basename(path)
    return name[: -len(_MODEL)] if name.lower().endswith(_MODEL) else ""


def _matches(wanted: list[str], parts: list[str]) -> bool:
    """`**` stands for any folders, and the file's extensions may be left off."""
    *folders, name = parts
    spellings = (name, name.removesuffix(".lkml"), name.partition(".")[0])
    if not any(fnmatchcase(each, wanted[-1]) for each in spellings):
        return False
    reached = {0}
    for step in wanted[:-1]:
        if step == "**" and reached:
            reached = set(range(min(reached), len(folders) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(folders) and fnmatchcase(folders[at], step)}
    return len(folders) in reached


def group_into_projects(files: list[InputFile]) -> list[Project]:
    """A manifest marks a project's folder. Files under none make one project for each root."""
    tops = {(file.root, posixpath.dirname(file.path)) for file in files if file.name == MANIFEST}
    # Files named one by one each have a root of their own, yet belong together.
    named = [file.root for file in files if file.named]
    projects: dict[tuple[Root, str], Project] = {}
    for file in sorted(files, key=lambda each: each.path):
        folder = posixpath.dirname(file.path)
        while folder and (file.root, folder) not in tops:
            folder = posixpath.dirname(folder)
        root = named[0] if file.named else file.root
        projects.setdefault((root, folder), Project(root, folder)).files.append(file)
    return list(projects.values())


class Model:
    def __init__(self, name: str, project: Project, path: str = "") -> None:
        """With no path, a stand-in that sees every file of the project."""
        self.name, self.project = name, project
        self.settings = project.parsed.get(path) or Block("file")
        self.dialect, self.defaults = "", Defaults()
        self.absent_projects: list[str] = []
        self._said: dict[tuple[str, str], list[Block]] = defaultdict(list)
        self._resolved: dict[tuple[str, str], Block] = {}
        seen: set[Block] = set()
        for start in [path] if path else sorted(project.parsed):
            for block in self._included(project, start, seen):
                self.add(block)

    def add(self, block: Block) -> None:
        self._said[block.kind, block.name.removeprefix("+")].append(block)

    def _included(self, project: Project, path: str, seen: set[Block]) -> Iterator[Block]:
        if (file := project.parsed[path]) in seen:
            return
        seen.add(file)
        for block in file.blocks:
            if block.kind != "include":
                yield block
                continue
            owner, pattern, beside = project, project.filled(block.name), path
            if pattern.startswith("//"):
                name, _, rest = pattern[2:].partition("/")
                if name not in project.others:
                    if name not in self.absent_projects:
                        self.absent_projects.append(name)
                    continue
                owner, pattern, beside = project.others[name], f"/{rest}", f"{name}/"
            for included in owner.matching(pattern, beside):
                yield from self._included(owner, included, seen)

    def names(self, kind: str) -> list[str]:
        return sorted(name for each, name in self._said if each == kind)

    def has(self, kind: str, name: str) -> bool:
        return (kind, name) in self._said

    def find(self, kind: str, name: str, extending: tuple[str, ...] = ()) -> Block:
        """A view, explore or datagroup, with its refinements and then what it extends."""
        if (kind, name) in self._resolved:
            return self._resolved[kind, name]
        if name in extending:
            raise CannotLower(f"the {kind} {name} extends itself")
        said = self._said.get((kind, name), [])
        original = next((block for block in said if block.name == name), None) or self._only(kind, name)
        own = reduce(overlaid, [block for block in said if block.name != name], original)
        parents = [self.find(kind, parent, (*extending, name)) for parent in own.names("extends")]
        whole = reduce(overlaid, [*parents, own])
        values = whole.values | {"extension": own.get("extension")}
        found = replace(whole, name=name, file=own.file, line=own.line, values=values)
        self._resolved[kind, name] = found
        return found

    def _only(self, kind: str, name: str) -> Block:
        """Files handed over without their folders still make sense where names are unique."""
        found = [
            each for file in self.project.parsed.values() for each in file.all(kind) if each.name == name
        ]
        if len(found) == 1 and not self.absent_projects:
            return found[0]
        if self.absent_projects:
            imported = listed(self.absent_projects)
            raise CannotLower(f"the {kind} {name} was not given; ingest the imported project {imported} too")
        broken = [
            f.path for f in self.project.files if f.suffix == ".lkml" and f.path not in self.project.parsed
        ]
        cause = f"; it may be in {listed(broken)}, which could not be read" if broken else ""
        raise CannotLower(f"the model {self.name} has no {kind} called {name}{cause}")
