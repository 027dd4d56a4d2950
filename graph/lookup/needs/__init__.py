"""Which of the columns and tables upstream of a number can move it, from the plans of their queries."""

from graph.lookup.needs.demand import Needs, needs_of
from graph.lookup.needs.omissions import left_out

__all__ = ["Needs", "left_out", "needs_of"]
