"""Finds the dbt projects and artifacts among some files, and gives one reading for each source."""

import gc
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from graph.core.facts import Declaration
from graph.core.names import Kind
from ingest.readers.dbt.artifacts import (
    CATALOG,
    MANIFEST,
    SEMANTIC_MANIFEST,
    Artifact,
    Catalog,
    apply_best_catalog,
    generated_beside,
    identify,
    run_variables,
)
from ingest.readers.dbt.builds import build_of
from ingest.readers.dbt.dependents.facts import add_dependents
from ingest.readers.dbt.dependents.written import in_manifest, in_repo
from ingest.readers.dbt.facts import facts_of
from ingest.readers.dbt.manifest import read_manifest
from ingest.readers.dbt.metrics.facts import add_metrics, read_semantic_manifest
from ingest.readers.dbt.nodes import MODEL, Project
from ingest.readers.dbt.redirects import Redirects
from ingest.readers.dbt.references import references_in
from ingest.readers.dbt.repo.layout import Package, find_projects
from ingest.readers.dbt.repo.loader import Loader
from ingest.readers.dbt.repo.prebuilt import Prebuilt
from ingest.readers.dbt.repo.profile import find_target, is_profile_file
from ingest.readers.dbt.templates import mask_secrets
from ingest.readers.dbt.uncompiled import borrow_compiled, render_uncompiled
from ingest.readers.shared.files import BadInput, FileSet, InputFile, Root
from ingest.readers.shared.reading import Options, Part, Reading
from ingest.readers.shared.tiles import passed_over

logger = logging.getLogger(__name__)
_MANY_FILES = 500
_Models = Mapping[str, int | None]
"""The size of each model's file, by its name. A manifest gives no size."""


def read(files: FileSet, options: Options) -> Iterable[Reading]:
    return _Reader(files, options).read()


def _metric_names(reading: Reading) -> set[str]:
    metrics = (fact for fact in reading.facts if isinstance(fact, Declaration) and fact.kind == Kind.METRIC)
    return {fact.name.rpartition("/")[2] for fact in metrics}


def _are_one_project(one: _Models, other: _Models) -> bool:
    sizes = [(one[name], other[name]) for name in one.keys() & other.keys()]
    return 2 * sum(None in pair or pair[0] == pair[1] for pair in sizes) >= min(len(one), len(other))


def _size(package: Package) -> int:
    return sum(1 for _ in package.owned_files())


def _read_alone(package: Package, files: FileSet, options: Options) -> Part:
    """A project with no artifacts needs nothing of the others."""
    reader, unclaimed = _Reader(files, options), set(files)
    reader.read_repo(package, None, list(filter(is_profile_file, files)))
    ((reading, _),) = reader.sources.values()
    return Part(reading, {(file.root, file.path) for file in unclaimed.difference(files)})


class _Reader:
    def __init__(self, files: FileSet, options: Options) -> None:
        self._files, self._options = files, options
        self.sources: dict[str, tuple[Reading, str]] = {}
        """Each with the file that it was read from."""
        self._namesakes: dict[str, list[_Models]] = {}
        """The projects read so far that have one name and target."""
        self._leftovers: dict[Root, Reading] = {}
        self._catalogs: list[Catalog] = []
        self._fitting: set[Catalog] = set()
        self._used: set[Catalog] = set()
        self._read_ahead: dict[Package, Part | None] = {}

    def read(self) -> list[Reading]:
        projects = find_projects(self._files)
        profiles = [file for file in self._files if is_profile_file(file)] if projects else []
        owned = {
            file for p in projects for each in (p, *p.packages, *p.nested) for file in each.owned_files()
        }
        outputs = {p: {f for folder in p.folders("target") for f in p.tree.under(folder)} for p in projects}
        strays = [file for project in projects for file in project.stray_templates(owned)]
        self._files.claim(*owned, *strays)
        in_targets = [file for files in outputs.values() for file in files if file.suffix == ".json"]
        artifacts = self._identify([*self._files, *sorted(in_targets, key=lambda file: file.path)])
        self._catalogs = [Catalog(artifact) for artifact in artifacts if artifact.kind == CATALOG]
        manifests = [artifact for artifact in artifacts if artifact.kind == MANIFEST]
        manifests.sort(key=lambda artifact: artifact.generated_at, reverse=True)
        if not self._catalogs:
            self._read_in_parallel([p for p in projects if not any(m.file in outputs[p] for m in manifests)])
        for project in projects:
            own = [manifest for manifest in manifests if manifest.file in outputs[project]]
            with self._contained(project.file):
                if self.read_repo(project, own[0] if own else None, profiles):
                    manifests = [manifest for manifest in manifests if manifest not in own]
            if not self._read_ahead.get(project) and _size(project) > _MANY_FILES:
                # Its nodes, YAML and compiled Jinja are in cycles, and too old for a routine collection.
                gc.collect()
        built: dict[str, list[tuple[Artifact, Project]]] = {}
        for manifest in manifests:
            with self._contained(manifest.file):
                if found := self._project_in(manifest):
                    models = (node for node in found.nodes.values() if node.kind == MODEL)
                    own_models = (node for node in models if node.package == found.name)
                    source = self._source_of(
                        found, {PurePosixPath(node.file).stem: None for node in own_models}
                    )
                    built.setdefault(source, []).append((manifest, found))
        for source, of_one_source in built.items():
            for position, (manifest, found) in enumerate(of_one_source, 1):
                with self._contained(manifest.file):
                    older = [project for _, project in of_one_source[position:]]
                    self._read_manifest(manifest, found, source, older)
        for artifact in artifacts:
            if artifact.kind == SEMANTIC_MANIFEST:
                with self._contained(artifact.file):
                    self._read_semantic_manifest(artifact.file)
        self._mention_the_rest(artifacts, owned)
        for reading, _ in list(self.sources.values())[:1]:
            reading.notes += passed_over(
                "dbt's SQL outside the project's folders", (each.path for each in strays)
            )
        return [*(reading for reading, _ in self.sources.values()), *self._leftovers.values()]

    def _read_in_parallel(self, bare: list[Package]) -> None:
        bare = sorted(bare, key=_size, reverse=True)
        if self._options.in_parallel and len(bare) > 1 and _size(bare[1]) > _MANY_FILES:
            options = replace(self._options, known_topics=tuple, in_parallel=None)
            jobs = [partial(_read_alone, package, self._files, options) for package in bare]
            self._read_ahead = dict(zip(bare, self._options.in_parallel(jobs), strict=True))

    def _leftover(self, file: InputFile) -> Reading:
        """For messages about a file that belongs to no source."""
        reading = self._leftovers.setdefault(file.root, Reading("dbt artifacts", file.root))
        reading.files += 1
        return reading

    @contextmanager
    def _contained(self, file: InputFile) -> Iterator[None]:
        """A project that trips the reader gives no half-read snapshot, and the others are still read."""
        before = dict(self.sources)
        try:
            yield
        except Exception as error:
            logger.debug("reading %s failed", file.path, exc_info=True)
            self.sources = before
            self._leftover(file).problem(file.path, 1, f"the dbt project cannot be read: {error!r}")

    def _identify(self, files: list[InputFile]) -> list[Artifact]:
        artifacts = []
        found = []
        for file in files:
            try:
                if artifact := identify(file):
                    artifacts.append(artifact)
                    found.append(file)
            except BadInput as error:
                self._leftover(file).problem(file.path, error.line, error.message)
                found.append(file)
        self._files.claim(*found, *generated_beside(found, self._files))
        return artifacts

    def _project_in(self, manifest: Artifact) -> Project | None:
        file = manifest.file
        try:
            project = read_manifest(file.json(), self._options.dialect)
        except BadInput as error:
            self._leftover(file).problem(file.path, error.line, error.message)
            return None
        mask_secrets(project, self._options.environment)
        return project

    def _read_manifest(self, manifest: Artifact, project: Project, source: str, older: list[Project]) -> None:
        file = manifest.file
        if not project.nodes:
            self._leftover(file).notes.append(f"{file.path}: the manifest has no models, seeds or sources.")
        elif reading := self._begin("dbt manifest", project, file, source):
            for each in older:
                borrow_compiled(project, each)
            self._apply_catalog(project, manifest, reading)
            render_uncompiled(project, self._options, reading)
            reading.facts += Redirects(project).applied(facts_of(project))
            reading.dbt = build_of(project, manifest)
            add_dependents(project, in_manifest(project, file.json()), self._options, reading)
            add_metrics(project, reading)

    def _read_semantic_manifest(self, file: InputFile) -> None:
        """It adds nothing to a project or a manifest that has the same metrics."""
        reading = read_semantic_manifest(file, self._options)
        names = _metric_names(reading)
        if not names or not any(names <= _metric_names(each) for each, _ in self.sources.values()):
            earlier, _ = self.sources.setdefault(reading.source, (reading, file.path))
            if earlier is not reading:
                earlier.facts += reading.facts
                earlier.problems += reading.problems
        else:
            self._leftover(file).notes.append(f"{file.path} is passed over: its metrics are read already.")

    def read_repo(self, package: Package, manifest: Artifact | None, profiles: list[InputFile]) -> bool:
        file = package.file
        if package.error:
            self._leftover(file).problem(file.path, package.error.line, package.error.message)
            return False
        if file.named and len(package.tree.files) == 1:
            self._leftover(file).problem(file.path, 1, "give the dbt project's folder, not only this file")
            return False
        built = self._project_in(manifest) if manifest else None
        target, notes = find_target(
            package, self._files.given, self._options, built.target if built else None
        )
        project = Project(package.name, target)
        sizes = {
            PurePosixPath(each.path).stem: each.size for each, _ in package.files(["models"], ".sql", ".py")
        }
        reading = self._begin("dbt project", project, file, self._source_of(project, sizes))
        if not reading:
            return True
        if part := self._read_ahead.get(package):
            self.sources[reading.source] = replace(part.reading, source=reading.source), file.path
            self._files.claim(*(each for each in self._files if (each.root, each.path) in part.claimed))
            return True
        reading.notes += notes
        prebuilt = None
        if built and manifest:
            prebuilt = Prebuilt(
                built, package.relative(manifest.file), run_variables(manifest, self._files.given)
            )
        loader = Loader(package, target, prebuilt, self._options, reading)
        self._files.claim(*(each for gatherer in loader.gatherers for each in gatherer.property_files))
        self._files.claim(*(profile for profile in profiles if profile.name == "profiles.yml"))
        loader.load()
        self._apply_catalog(loader.project, manifest, reading)
        loader.render()
        reading.notes.append(
            prebuilt.note(loader.project) if prebuilt else "The models are rendered from the repo."
        )
        written = in_repo(loader.project, loader.gatherers)
        for hook in written.hooks:
            if hook.node:
                loader.note_parents(hook.node, references_in(hook.source))
        reading.facts += Redirects(loader.project).applied(facts_of(loader.project))
        if loader.project.nodes:
            is_current = bool(prebuilt and prebuilt.is_current(loader.project))
            reading.dbt = build_of(loader.project, manifest if built else None, is_current)
        add_dependents(loader.project, written, self._options, reading)
        add_metrics(loader.project, reading)
        return True

    def _source_of(self, project: Project, models: _Models) -> str:
        """Two projects of one name and target are one source only if most of their models are the same."""
        earlier = self._namesakes.setdefault(project.source, [])
        number = next((n for n, each in enumerate(earlier) if _are_one_project(each, models)), len(earlier))
        if number == len(earlier):
            earlier.append(models)
        return f"{project.source}#{number + 1}" if number else project.source

    def _begin(self, format: str, project: Project, file: InputFile, source: str) -> Reading | None:
        """None where the source has been read already: from a repo, or from a newer manifest."""
        if source in self.sources:
            reading, first = self.sources[source]
            reading.files += 1
            newer = "the newer " if reading.format == "dbt manifest" else ""
            reading.notes.append(f"{file.path} is passed over: {project.label} is read from {newer}{first}.")
            return None
        reading = Reading(format, file.root, source, project.label, files=1)
        self.sources[source] = reading, file.path
        return reading

    def _apply_catalog(self, project: Project, manifest: Artifact | None, reading: Reading) -> None:
        self._fitting.update(catalog for catalog in self._catalogs if catalog.columns_for(project))
        if catalog := apply_best_catalog(project, manifest, self._catalogs):
            self._used.add(catalog)
            reading.files += 1
            reading.notes.append(f"Column lists come from {catalog.artifact.file.path}.")

    def _mention_the_rest(self, artifacts: list[Artifact], owned: set[InputFile]) -> None:
        for catalog in self._catalogs:
            file = catalog.artifact.file
            if catalog in self._used:
                continue
            if catalog in self._fitting or file in owned:
                self._leftover(file).notes.append(f"{file.path} is passed over: it is not of the same run.")
            else:
                advice = "ingest it with the manifest.json of the same project and target"
                self._leftover(file).problem(file.path, 1, f"a dbt catalog only lists columns: {advice}")
        for artifact in artifacts:
            file = artifact.file
            if artifact.kind not in (MANIFEST, CATALOG, SEMANTIC_MANIFEST):
                kind = artifact.kind.replace("-", " ")
                self._leftover(file).notes.append(f"{file.path}: dbt {kind} files are not read.")
            file.release()
