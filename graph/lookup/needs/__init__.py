"""Which of the columns and tables upstream of a number can move it, from the plans of their queries."""

from graph.lookup.needs.demand import Needs, needs_of

__all__ = ["Needs", "needs_of"]
