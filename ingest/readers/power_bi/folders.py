"""Finds the models and reports among files, and reads each from its folder."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ingest.readers.power_bi import tmdl
from ingest.readers.power_bi.model import Model, objects, text_of
from ingest.readers.power_bi.report import (
    Page,
    Report,
    ReportFilter,
    filters_of,
    legacy_report,
    page_of,
    visual_of,
)
from ingest.readers.power_bi.tmdl import Json
from ingest.readers.shared.files import BadInput, InputFile, Root

MAX_FILE_BYTES = 128 * 2**20
_ENDING = re.compile(r"\.(Report|SemanticModel|Dataset|pbit|bim|json|zip)$", re.I)
_TMDL = re.compile(
    r"(?:(.*?)/)??(?:definition/)?(?:(?:tables|roles|cultures|perspectives)/)?[^/]+\.tmdl", re.I
)
_PBIR = re.compile(r"(?:(.*?)/)??(?:definition\.pbir|definition/pages/[^/]+/page\.json)", re.I)
_PAGE = re.compile(r"definition/pages/([^/]+)/page\.json")
_VISUAL = re.compile(r"definition/pages/([^/]+)/visuals/[^/]+/visual\.json")
_LEGACY_REPORTS = ("report.json", "layout")
_CATALOG = re.compile(r"initial catalog=\"?([^;\"]+)", re.I)


@dataclass(eq=False)
class Folder:
    """The folder of a semantic model or of a report."""

    name: str
    root: Root
    path: str
    files: dict[str, InputFile] = field(default_factory=dict)
    """By their lower-case paths within it."""
    faults: list[tuple[InputFile, BadInput]] = field(default_factory=list)

    def json(self, path: str) -> Json:
        """Empty for a file that is not there, or is faulty."""
        file = self.files.get(path)
        try:
            return _object(file) if file else {}
        except BadInput as error:
            self.faults.append((self.files[path], error))
            return {}

    def model(self) -> Model:
        parts = []
        for path, file in self.files.items():
            try:
                if file.suffix != ".tmdl":
                    parts += [(file.path, each) for each in _models_in(self.json(path))]
                elif "cultures/" not in path and "perspectives/" not in path:
                    parts.append((file.path, tmdl.parse(file.text(MAX_FILE_BYTES))))
            except BadInput as error:
                self.faults.append((file, error))
        model = Model(self.name, parts)
        model.unreadable = [file.path for file, _ in self.faults]
        return model

    def report(self) -> Report:
        if path := next((each for each in self.files if each.rpartition("/")[2] in _LEGACY_REPORTS), ""):
            data = self.json(path)
            if "sections" in data:
                return legacy_report(self.name, self.files[path].path, data)
        else:
            data = {}
        main = self.files.get(path) or next(iter(self.files.values()))
        report = Report(self.name, main.path, filters_of(data) + self._lost_filters(path))
        report.add_measures(self.json("definition/reportextensions.json"), main.path)
        pages: dict[str, Page] = {}
        for path in self.files:
            if found := _PAGE.fullmatch(path):
                pages[found[1]] = page_of({"name": found[1], **self.json(path)})
                pages[found[1]].filters += self._lost_filters(path)
        for path, file in self.files.items():
            if (found := _VISUAL.fullmatch(path)) and (data := self.json(path)):
                page = pages.setdefault(found[1], page_of({"name": found[1]}))
                page.visuals.append(visual_of({"name": path.split("/")[-2], **data}, file.path))
        order = self.json("definition/pages/pages.json").get("pageOrder")
        order = order if isinstance(order, list) else []
        report.pages = sorted(pages.values(), key=lambda page: [*order, page.id].index(page.id))
        return report

    def _lost_filters(self, path: str) -> list[ReportFilter]:
        lost = (file for file, _ in self.faults if file is self.files.get(path))
        return [ReportFilter({}, {}, f"the filters in {file.name} could not be read") for file in lost]

    def model_wanted(self) -> tuple[str, str]:
        """For a report: the path of its model, if it gives one, and the model's name."""
        reference = objects(self.json("definition.pbir"), "datasetReference")
        for each in objects(reference, "byPath"):
            path = text_of(each, "path").replace("\\", "/")
            return posixpath.normpath(posixpath.join(self.path, path)), name_at(path)
        for each in objects(reference, "byConnection"):
            found = _CATALOG.search(text_of(each, "connectionString"))
            return "", found[1] if found else text_of(each, "pbiModelDatabaseName")
        return "", self.name


def name_at(path: str) -> str:
    return _ENDING.sub("", PurePosixPath(path.replace("\\", "/")).name)


def find(files: Iterable[InputFile]) -> tuple[list[Folder], list[Folder]]:
    """The models and the reports among the files of one root."""
    models: dict[str, Folder] = {}
    reports: dict[str, Folder] = {}
    by_folder: dict[str, list[InputFile]] = defaultdict(list)
    files = list(files)
    for file in files:
        folder = posixpath.dirname(file.path)
        if found := _TMDL.fullmatch(file.path):
            # The TMDL view's saved scripts are drafts, not the model.
            if "tmdlscripts/" not in file.path.lower():
                _folder(models, found[1] or "", file).files[file.path.lower()] = file
        elif found := _PBIR.fullmatch(file.path):
            _folder(reports, found[1] or "", file)
        elif _is_json_model(file):
            is_typical = file.name.lower() in ("model.bim", "datamodelschema")
            _folder(models, folder if is_typical else file.path, file).files[file.path.lower()] = file
        elif _is_legacy_report(file):
            if file.name.lower() in _LEGACY_REPORTS:
                _folder(reports, folder, file)
            else:
                _folder(reports, file.path, file).files[_LEGACY_REPORTS[0]] = file
    for file in files if reports else ():
        for parent in PurePosixPath(file.path).parents:
            by_folder[parent.as_posix().removeprefix(".")].append(file)
    for path, report in reports.items():
        for file in by_folder[path]:
            inside = file.path.removeprefix(path).lstrip("/").lower()
            if inside in ("definition.pbir", *_LEGACY_REPORTS) or inside.startswith("definition/"):
                report.files[inside] = file
    return list(models.values()), list(reports.values())


def tell_apart(folders: list[Folder]) -> None:
    """Those of one name, which would be one source, get the part of the path in which they differ."""
    namesakes: dict[str, list[Folder]] = defaultdict(list)
    for each in folders:
        namesakes[each.name.lower()].append(each)
    for same in (each for each in namesakes.values() if each[1:]):
        paths = [f"{each.root.label}/{each.path}".split("/") for each in same]
        for folder, path in zip(same, paths, strict=True):
            own = [part for part in path if part and not all(part in other for other in paths)]
            folder.name += f" ({' '.join(own)})"


def _folder(folders: dict[str, Folder], path: str, file: InputFile) -> Folder:
    if path not in folders:
        # A folder that is given by itself, or a file, is named only in the root's own path.
        names = [
            name_at(each) for each in reversed(f"{file.root.label}/{path}".replace("\\", "/").split("/"))
        ]
        telling = (
            each for each in names if each.lower() not in ("", "definition", "model", "report", "layout")
        )
        folders[path] = Folder(next(telling, "Power BI"), file.root, path)
    return folders[path]


def recognises(file: InputFile) -> bool:
    return ".report/definition/" in file.path.lower() or _is_json_model(file) or _is_legacy_report(file)


def _is_json_model(file: InputFile) -> bool:
    if file.suffix == ".bim" or file.name == "DataModelSchema":
        return True
    is_candidate = (file.named or file.suffix == ".json") and '"compatibilityLevel"' in file.head()
    return is_candidate and bool(objects(_models_in(file.json_or_none()), "tables"))


def _is_legacy_report(file: InputFile) -> bool:
    if file.path.endswith("Report/Layout"):
        return True
    if file.name.lower() != "report.json" and not (file.named and file.suffix == ".json"):
        return False
    return any("visualContainers" in each for each in objects(file.json_or_none(), "sections"))


def _models_in(data: object) -> list[Json]:
    return objects(data, "model") + objects(data, "createOrReplace", "database", "model")


def _object(file: InputFile) -> Json:
    if file.size > MAX_FILE_BYTES:
        raise BadInput(f"the file has {file.size:,} bytes, over the limit of {MAX_FILE_BYTES:,}")
    data = file.json()
    if not isinstance(data, dict):
        raise BadInput("not what Power BI writes here: expected a JSON object")
    return data
