from tests.ingest.diff.comparing import SHOP, TILES, edited, write
from tests.system.conftest import Walkback, postgres_url  # noqa: F401


def test_a_teams_database_lends_its_tiles_over_a_read_only_connection(tmp_path, postgres_url):  # noqa: F811
    base = write(tmp_path / "base", SHOP)
    head = write(tmp_path / "head", edited(SHOP, {"regions.sql": (", region", "")}))
    writer = Walkback(tmp_path / "home", WALKBACK_DATABASE_URL=postgres_url)
    writer.json("ingest", base, write(tmp_path / "bi", {"tiles.csv": TILES}))
    reader = Walkback(
        tmp_path / "none", WALKBACK_DATABASE_URL=postgres_url, PGOPTIONS="-c default_transaction_read_only=on"
    )
    report = reader.json("diff", base, head, "--require-tiles")
    assert [(each["node"], each["effect"]) for each in report["affected"]] == [("tile:Sales/Regions", "loud")]
    assert not reader.home.exists()
