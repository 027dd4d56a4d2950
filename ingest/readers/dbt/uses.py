"""What a template can ask of its project. Anything else that it reads must be in `render_cache`'s keys."""

from enum import StrEnum


class Use(StrEnum):
    MACRO = "macro"
    """Every macro of one name, in any package."""
    MACRO_NAMES = "macro names"
    VARIABLE = "var"
    ENVIRONMENT = "env_var"
    DOC = "doc"
    COLUMNS = "columns"
    MODEL = "model"
    GRAPH = "graph"


Uses = dict[tuple[Use, str], None]
"""Each with the name that was asked for, in the order of asking."""
