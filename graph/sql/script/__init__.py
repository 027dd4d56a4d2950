"""Scripts as people write them in, statements that lineage can read out."""

from graph.sql.script.detection import Detection, departure, detect_dialect
from graph.sql.script.functions import functions_in
from graph.sql.script.including import includes
from graph.sql.script.parse import parse_script
from graph.sql.script.placeholders import fill_variables
from graph.sql.script.redaction import redact, redact_message

__all__ = [
    "Detection",
    "departure",
    "detect_dialect",
    "fill_variables",
    "functions_in",
    "includes",
    "parse_script",
    "redact",
    "redact_message",
]
