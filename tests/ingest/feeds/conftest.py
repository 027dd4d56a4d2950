from tests.ingest.feeds.support import site  # noqa: F401
from tests.system.conftest import postgres_url  # noqa: F401
