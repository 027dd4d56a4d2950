"""What a team's WSGI server runs. Everything but the health route needs a login or a token."""

import os

from django.core.exceptions import ImproperlyConfigured
from django.core.wsgi import get_wsgi_application
from django.db import connection

from lineage_web.environment import secret

if not secret("WALKBACK_SECRET_KEY"):
    raise ImproperlyConfigured(
        "Set WALKBACK_SECRET_KEY to a long random string, the same for every web process."
    )
os.environ["DJANGO_SETTINGS_MODULE"] = "lineage_web.settings"

application = get_wsgi_application()

from ingest.openlineage.background import background_folding  # noqa: E402 (these need the apps loaded)
from ingest.store.upgrading import derive_beside_requests  # noqa: E402
from lineage_web.startup import prepare  # noqa: E402

prepare(waits_for_an_upgrade=False)
derive_beside_requests()
background_folding.serve()
# A server that forks after loading must not share this connection.
connection.close()
