"""Which values inside a model hold tagged data. Tags are on nodes' columns, and a CTE is no node."""

from sqlglot import exp

from graph.compose.columns import Columns
from graph.compose.feeding import Feeding, Feeds
from graph.compose.steps import NODE, STEP
from graph.replay.replayer import Replayer
from graph.replay.stepping.models import Composed


class Tagged:
    def __init__(self, replayer: Replayer, model: Composed, columns: Columns) -> None:
        self._versions, self._masking = replayer.versions, replayer.masking
        self._feeding = Feeding(model.composition, columns)
        steps = [model.composition.steps[name] for name in model.composition.reached_from(model.result)]
        tables = [table for step in steps for table in step.query.find_all(exp.Table)]
        keys = {table.meta.get(NODE) for table in tables}
        keys |= {step.node for step in steps}
        self._is_any = any(self._masking.columns(self._versions.spec(key)) for key in keys if key)
        self._is_any |= any(table.name and not table.meta.keys() & {NODE, STEP} for table in tables)
        # A tag on the model's own column covers what that is made from here.
        own = [each.name for each in model.spec.columns if self._masking.hides(model.spec, each.name)]
        feeds = {name: self._feeding.of_column(model.result, name) for name in own}
        self._made_into = {
            pair for each in feeds.values() if not self._is_tagged(each, model) for pair in each or ()
        }
        self._names = set(own)

    def hides(self, select: exp.Select, value: exp.Expr) -> bool:
        """In doubt it does, unless nothing that the model reads or makes is tagged."""
        if not self._is_any:
            return False
        feeds = self._feeding.of_value(select, value)
        if feeds is None or any(each.name.lower() in self._names for each in value.find_all(exp.Column)):
            return True
        return bool(feeds & self._made_into) or self._is_tagged(feeds)

    def _is_tagged(self, feeds: Feeds, but: Composed | None = None) -> bool:
        pairs = ((key, name) for key, name in feeds or () if not but or key != but.spec.key)
        return any(self._masking.hides(self._versions.spec(key), name) for key, name in pairs)
