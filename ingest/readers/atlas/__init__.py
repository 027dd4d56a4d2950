"""An export of Apache Atlas: the files of its zip, packed or not."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ingest.readers.atlas.entities import Export
from ingest.readers.atlas.lineage import add_facts
from ingest.readers.shared.files import BadInput, FileSet, InputFile, Root
from ingest.readers.shared.reading import Options, Reading

FORMAT = "Apache Atlas export"
_ENTITIES = re.compile(r'\s*(\[\s*)?\{\s*"(entity|entities|referredEntities)"\s*:\s*[\[{]')
_ABOUT = re.compile(
    r'\s*\{\s*"(enumDefs|businessMetadataDefs|classificationDefs|entityDefs)"\s*:|.*"itemsToExport"\s*:', re.S
)
_MEMBER = re.compile(r"([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|entities|atlas-(export-\w+|typesdef))\.json")


def read(files: FileSet, options: Options) -> Iterable[Reading]:
    candidates = [file for file in files if file.suffix == ".json"]
    known = set(filter(_is_atlas, candidates))
    folders = set(map(_folder, known))
    members = defaultdict(list)
    for file in candidates:
        # Beside a known member, the name will do, so that a damaged one is reported as such.
        if file in known or (_folder(file) in folders and _MEMBER.fullmatch(file.name)):
            members[file.root].append(file)
    for root, own in members.items():
        files.claim(*own)
        reading, export = Reading(FORMAT, root, files=len(own)), Export()
        for file in own:
            try:
                export.add(file.json(), file.path, about=file.name.startswith("atlas-"))
            except BadInput as error:
                reading.unreadable(file, error)
            file.release()
        add_facts(export, reading)
        if not reading.facts:
            reading.problem(own[0].path, 1, "this Atlas export holds no table, view, path or topic")
        yield reading


def _is_atlas(file: InputFile) -> bool:
    head = file.head()
    return bool(_ABOUT.match(head) or (_ENTITIES.match(head) and '"typeName"' in head))


def _folder(file: InputFile) -> tuple[Root, str]:
    return file.root, file.path.rpartition("/")[0]
