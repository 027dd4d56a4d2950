"""Tableau's XML, bare or packaged, read within limits."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from ingest.readers.shared.archives import MAX_UNPACKED_BYTES, files_in_zip
from ingest.readers.shared.files import BadInput, InputFile
from ingest.readers.shared.reading import InputProblem

MAX_XML_BYTES = 128 * 2**20
MAX_ELEMENTS = 2_000_000
MAX_DEPTH = 200

_BARE = (".twb", ".tds")
_PACKAGED = (".twbx", ".tdsx")
_OPENING = re.compile(r"<(workbook|datasource)\s[^>]*(tableausoftware\.com|source-build=|formatted-name=)")
_FEATURE = re.compile(r"_\.fcp\.\w+\.(true|false)\.\.\.(.+)")
_SUPERSEDED = "superseded"


@dataclass(frozen=True)
class Document:
    file: InputFile
    top: Element

    @property
    def is_workbook(self) -> bool:
        return self.top.tag == "workbook"


def is_tableau(file: InputFile) -> bool:
    if file.suffix in (*_BARE, *_PACKAGED):
        return True
    if not file.named and file.suffix not in (".xml", ""):
        return False
    if (start := file.head_bytes(400)).startswith(b"PK\x03\x04"):
        return bool(re.search(rb"\.(twb|tds)", start))
    head = file.head()
    return head.lstrip().startswith("<") and bool(_OPENING.search(head))


def child(element: Element, path: str) -> Element:
    """The first one, or an empty element."""
    return next(element.iterfind(path), Element(""))


def stem(file: InputFile) -> str:
    return PurePosixPath(file.path).stem


class Opener:
    """Packages can lie inside a zip, so all those of one ingest share a limit."""

    def __init__(self) -> None:
        self._unpacked = 0

    def open(self, file: InputFile) -> Document:
        if file.head_bytes(2) == b"PK":
            with _packaged(file) as inner:
                self._unpacked += inner.size if inner.size <= MAX_XML_BYTES else 0
                if self._unpacked > MAX_UNPACKED_BYTES:
                    raise BadInput(f"the packages unpack to over {MAX_UNPACKED_BYTES:,} bytes in all")
                text = inner.text(MAX_XML_BYTES)
        else:
            text = file.text(MAX_XML_BYTES)
        top = _parse(text)
        if top.tag not in ("workbook", "datasource"):
            raise BadInput(f"not a Tableau workbook or data source: the XML begins with <{top.tag:.40}>")
        return Document(file, top)


@contextmanager
def _packaged(file: InputFile) -> Iterator[InputFile]:
    """The one workbook or data source in a package. Its extracts and images stay packed."""
    problems: list[InputProblem] = []
    try:
        with file.stream() if file.stream else io.BytesIO(file.read()) as archive:
            inside = files_in_zip(archive, file.root, problems, suffixes=_BARE)
            if not inside:
                raise BadInput(problems[0].message if problems else "the package holds no .twb or .tds file")
            yield min(inside, key=lambda each: (each.path.count("/"), each.suffix != ".twb"))
    except OSError as error:
        raise BadInput(f"cannot be read: {error}") from error


def _parse(text: str) -> Element:
    if not text.strip():
        raise BadInput("the file is empty")
    parser = DefusedXMLParser(target=_Builder(), forbid_dtd=True)
    blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
    try:
        parser.feed(text.lstrip())
        return parser.close()
    except ParseError as error:
        cause = str(error).partition(": line")[0]
        raise BadInput(f"not valid XML: {cause}", error.position[0] + blank_lines) from error
    except DefusedXmlException as error:
        line = text.count("\n", 0, max(text.find("<!DOCTYPE"), 0)) + 1
        raise BadInput("the XML has a DOCTYPE, which Tableau never writes; remove it", line) from error


class _Builder(TreeBuilder):
    """Drops feature-flag prefixes and namespaces. What is kept for older versions is set aside."""

    def __init__(self) -> None:
        super().__init__()
        self._open: list[str] = []
        self._elements = 0

    def start(self, tag: Any, attrs: dict[str, str], /) -> Element:
        self._elements += 1
        if self._elements > MAX_ELEMENTS:
            raise BadInput(f"the XML has over {MAX_ELEMENTS:,} elements")
        if len(self._open) >= MAX_DEPTH:
            raise BadInput(f"the XML is nested over {MAX_DEPTH} levels deep")
        if flagged := _FEATURE.fullmatch(tag):
            tag = flagged[2] if flagged[1] == "true" else _SUPERSEDED
        plain = {}
        for key, value in attrs.items():
            flagged = _FEATURE.fullmatch(key)
            if not flagged:
                plain[key.rpartition("}")[2]] = value
            elif flagged[1] == "true" or flagged[2] not in plain:
                plain[flagged[2]] = value
        self._open.append(tag)
        return super().start(tag, plain)

    def end(self, tag: str, /) -> Element:
        return super().end(self._open.pop())
