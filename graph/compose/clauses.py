"""The parts of a SELECT that decide which rows it returns, by sqlglot's names for them."""

from sqlglot import exp

CHOOSE_ROWS = ("limit", "offset", "sample", "connect", "match", "pivots")
AFTER_THE_ROWS = ("having", "qualify", "limit", "offset", "distinct")
MAY_MAKE_ROWS = (exp.Explode, exp.GenerateSeries, exp.Unnest, exp.Inline, exp.Anonymous)
