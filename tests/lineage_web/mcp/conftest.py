from tests.graph.probes.warehouses import duck  # noqa: F401
from tests.lineage_web.replays.conftest import shop  # noqa: F401
