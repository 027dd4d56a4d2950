from tests.graph.probes.warehouses import (
    duck,  # noqa: F401
    postgres,  # noqa: F401
    postgres_url,  # noqa: F401
    warehouse,  # noqa: F401
)
from tests.graph.replay.shops import either, shop  # noqa: F401
