"""From a project's files to its nodes and their SQL, with no warehouse and no dbt."""

import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from functools import partial

from graph.core.dbt_builds import SqlFrom
from graph.core.dependents import Refused
from graph.core.names import join_name
from ingest.readers.dbt.jinja.objects import merge_settings
from ingest.readers.dbt.nodes import FUNCTION, SEED, SOURCE, DataTest, Definition, Exposure, Node, Project
from ingest.readers.dbt.references import Reference, references_in
from ingest.readers.dbt.render_cache import renderer_for
from ingest.readers.dbt.renderer import in_dependency_order
from ingest.readers.dbt.repo.gathering import Gatherer, python_settings
from ingest.readers.dbt.repo.layout import Package
from ingest.readers.dbt.repo.naming import Namer, settle_clashes
from ingest.readers.dbt.repo.prebuilt import Prebuilt
from ingest.readers.dbt.repo.properties import rendered, tests_in
from ingest.readers.dbt.repo.settings import FolderSettings, dispatch_order, variables
from ingest.readers.dbt.seeds import seed_columns, seed_in_repo
from ingest.readers.dbt.templates import tests_with_secrets
from ingest.readers.dbt.warehouses import Target
from ingest.readers.shared.jinja.unknown import known
from ingest.readers.shared.loose_json import listed, mapping, text, truthy
from ingest.readers.shared.reading import Options, Reading

_METRIC = re.compile(r"""\bmetric\(\s*(?:['"]\w+['"]\s*,\s*)?['"](\w+)['"]\s*\)""")


class Loader:
    """`load` finds and names the nodes, and `render` gives them their SQL."""

    def __init__(
        self, root: Package, target: Target, prebuilt: Prebuilt | None, options: Options, reading: Reading
    ) -> None:
        self._root, self._prebuilt, self._reading = root, prebuilt, reading
        self.gatherers = [Gatherer(package, root, reading) for package in (*root.packages, root)]
        self.project = Project(root.name, target, profile=text(root.settings.get("profile")))
        self.project.variables, self.project.dispatch = variables(root), dispatch_order(root)
        self.project.early_variables = set(mapping(root.yaml("vars.yml").get("vars")))
        for gatherer in self.gatherers:
            self.project.macros += gatherer.macro_files()
            self.project.docs |= gatherer.docs()
        self.project.absent_packages = not prebuilt and root.lacks_packages()
        self.project.packages, self.project.in_a_mesh = self._package_names(), root.is_in_a_mesh()
        if prebuilt:
            self.project.macros += prebuilt.missing_macros(self.project, self._package_names())
            self.project.secret_tests = tests_with_secrets(prebuilt.built)
        self._renderer = renderer_for(self.project, options)
        self._namer = Namer(self.project, self._renderer)
        self._folders = FolderSettings(partial(self._renderer.value, in_project_file=True))

    def _package_names(self) -> set[str]:
        return {gatherer.package.name for gatherer in self.gatherers}

    def load(self) -> None:
        references, disabled = {}, 0
        for gatherer in self.gatherers:
            for node in gatherer.nodes(self._renderer.value):
                found = self._configure(node, gatherer.package)
                if known(node.config.get("enabled")) is None or truthy(node.config["enabled"]):
                    references[node] = found
                    self._add(node)
                else:
                    disabled += node.has_code
        if disabled:
            self._reading.notes.append(
                f"Models left out because the project's settings and variables disable them: {disabled}."
            )
        lent = self._prebuilt and self._prebuilt.lend_nodes_and_names(self.project, self.project.packages)
        self._reading.problems += self._namer.problems(lent or set())
        for node, found in references.items():
            self.note_parents(node, found)
        settle_clashes(self.project)
        for gatherer in self.gatherers:
            self._read_consumers(gatherer)

    def render(self) -> None:
        own = self._package_names()
        for node in (*self.project.functions.values(), *in_dependency_order(self.project)):
            if node.python:
                self._report_missing(node, references_in(node.raw))
            if node.python or (node.package not in own and node.codes):
                continue
            result = self._renderer.render(node)
            self.note_parents(node, result.references)
            node.sql_from, node.variables, node.verbatim = (
                SqlFrom.REPO_JINJA,
                result.variables,
                result.verbatim,
            )
            node.reads_columns, node.queries = result.read_columns, result.queries
            if self._prebuilt and self._prebuilt.lend_code(node, result, self.project):
                continue
            if not self._prebuilt:
                # With no manifest, nothing shows that a catalog is as new as the model.
                node.real_columns = ()
            self._reading.problems += result.problems
            self._reading.refused += result.refused
            missing = self._report_missing(node, result.references)
            node.codes = [replace(code, gap=code.gap or missing) for code in result.codes]
        self._reading.problems[:] = dict.fromkeys(self._reading.problems)
        self._reading.notes += self._renderer.notes()

    def _configure(self, node: Node, package: Package) -> list[Reference]:
        """Settings in dbt's order of precedence, and then the names that follow from them."""
        if node.python:
            node.config["materialized"] = "table"
        self._folders.apply(package, node)
        merge_settings(node.config, mapping(node.properties.get("config")))
        # A template can alter a list or mapping that its whole folder shares.
        node.config = deepcopy(node.config)
        references = self._renderer.configure(node) if node.has_code or node.kind == FUNCTION else []
        if node.python:
            merge_settings(node.config, python_settings(node.raw))
        if package is not self._root:
            self._folders.apply(self._root, node)
        self._namer.name(node)
        if node.kind == SEED:
            node.seed = node.seed and seed_in_repo(node, node.seed.checksums, self.project.target)
            node.real_columns, node.raw = seed_columns(node), ""
        node.config, node.properties = known(node.config), known(node.properties)
        node.tests = list(tests_in(node, self.project.target.quote))
        return references

    def _add(self, node: Node) -> None:
        if overridden := text(node.properties.get("overrides")):
            node.package, node.id = overridden, f"{SOURCE}.{overridden}.{node.source_name}.{node.name}"
        elif first := self.project.nodes.get(node.id):
            message = f"{first.file} has a {node.kind} named {node.name} too, so this one is passed over"
            self._reading.problem(node.file, node.line, message)
            self._reading.refused.append(Refused(node.file, node.line, f"{first.file} has this name too"))
            return
        (self.project.functions if node.kind == FUNCTION else self.project.nodes)[node.id] = node

    def note_parents(self, node: Node, references: list[Reference]) -> None:
        node.depends_on = list(dict.fromkeys([*node.depends_on, *self._ids(references, node)]))
        node.other_projects = sorted({*node.other_projects, *self._in_other_projects(references, node)})

    def _in_other_projects(self, references: Iterable[Reference], asker: Node | None = None) -> list[str]:
        known = self._renderer.context.references
        elsewhere = (known.elsewhere(each) for each in references if not known.find(each, asker))
        return [join_name(each.parts) for each in elsewhere if each]

    def _ids(self, references: Iterable[Reference], asker: Node | None = None) -> list[str]:
        found = (self._renderer.context.references.find(reference, asker) for reference in references)
        return list(dict.fromkeys(node.id for node in found if node and node is not asker))

    def _report_missing(self, node: Node, references: list[Reference]) -> str:
        """Gives the message on the last of them."""
        known, message = self._renderer.context.references, ""
        for reference in references:
            if not known.find(reference, node) and not known.elsewhere(reference):
                line = node.line + node.raw.count("\n", 0, max(node.raw.find(reference.name), 0))
                message = f"{reference} is not in the project or its installed packages, or is disabled"
                self._reading.problem(node.file, line, message)
        return message

    def _read_consumers(self, gatherer: Gatherer) -> None:
        package = gatherer.package.name
        for name, sql in gatherer.singular_tests():
            for key in self._ids(references_in(sql)):
                self.project.nodes[key].tests.append(
                    DataTest(name, id=f"test.{package}.{name}", sql=sql.strip(), template=sql)
                )
        for entry in gatherer.entries:
            if entry.section == "groups":
                self.project.group_owners[entry.name] = entry.said.get("owner")
            elif entry.section == "metrics":
                self.project.metrics.append(Definition(entry.said, entry.file, entry.line, package))
            elif entry.section == "semantic_models":
                said = known(rendered(entry.said, self._renderer.value, package))
                self.project.semantic_models.append(Definition(said, entry.file, entry.line, package))
            elif entry.section == "exposures":
                said = known(rendered(entry.said, self._renderer.value, package))
                calls = " ".join(map(text, listed(said.get("depends_on"))))
                parents, metrics = self._ids(references_in(calls)), tuple(_METRIC.findall(calls))
                if truthy(mapping(said.get("config")).get("enabled", True)):
                    key = f"exposure.{package}.{entry.name}"
                    exposure = Exposure(key, entry.name, entry.file, said, parents, entry.line, metrics)
                    exposure.other_projects = self._in_other_projects(references_in(calls))
                    self.project.exposures.append(exposure)
                    self._report_missing(
                        Node(key, "", entry.name, package, entry.file, entry.line), references_in(calls)
                    )
