"""The options of sessions, readers and writers that can change what a job gives, and a notebook's widgets."""

import re
from typing import Any

from ingest.readers.dataframes.python.run import active
from ingest.readers.dataframes.python.settings import setting
from ingest.readers.dataframes.python.values import FUNCTIONS, Unknown, is_plain
from ingest.readers.dataframes.sql.expressions import expr_of

_LOGIN = (
    r"\Afs\.|hadoop\.fs\.|user(?:name)?\b|passw|pwd|secret|token|credential|auth|login|sasl|jaas|ssl|connection"
    r"|ur[il]\b|host|(?:access|account|api|private)[._]?key"
)
_TUNING = (
    r"\bspark\.(?:executor|driver|dynamicAllocation|memory|shuffle|kryo|serializer|network|rpc|ui|eventLog|yarn"
    r"|kubernetes|speculation|scheduler|task|default|app|master|submit|databricks\.io)"
    r"|shuffle\.partitions|adaptive|broadcast|maxPartitionBytes|maxRecordsPerFile|compression|optimizeWrite"
    r"|autoCompact|query_tag|warehouse|timeout|\A(?:driver|fetchsize|batchsize|numpartitions|\w+pertrigger)\Z"
)
_NO_BEARING = re.compile(f"{_LOGIN}|{_TUNING}", re.I)


def has_bearing(name: str) -> bool:
    """Logins and tuning change no number. Any other option may."""
    return not _NO_BEARING.search(name)


def spelled_value(value: Any) -> str:
    if is_plain(value):
        return str(value)
    made = Unknown("a setting", value)
    return "".join([made.digest, *(word for each in made.sources for word in expr_of(each).words)])


def note(name: Any, value: Any, target: str = "") -> None:
    """With no target, it bears on all that the job writes."""
    active().settings.append((target, f"{spelled_value(name)} = {spelled_value(value)}"))


def configure(own: Any, key: Any = None, value: Any = None, **named: Any) -> Any:
    whole = named.get("map") or named.get("conf")
    pairs = [(key, value)] if whole is None else whole.items() if isinstance(whole, dict) else [("", whole)]
    for name, each in pairs if whole is not own else ():
        note(name, each)
    return own


def _declare(name: str, defaultValue: Any = "", *_: Any, **__: Any) -> None:
    active().widgets[name] = defaultValue


for _module in ("builtins", "databricks.sdk.runtime"):
    _widgets = f"{_module}.dbutils.widgets"
    FUNCTIONS.update(
        {f"{_widgets}.{each}": _declare for each in ("text", "dropdown", "combobox", "multiselect")}
    )
    FUNCTIONS[f"{_widgets}.get"] = lambda name: setting(name, active().widgets.get(name))
