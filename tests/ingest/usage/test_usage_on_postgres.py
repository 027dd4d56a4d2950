from tests.ingest.usage.support import as_csv, ran
from tests.system.conftest import Walkback, postgres_url  # noqa: F401


def test_history_accumulates_in_a_teams_database(tmp_path, postgres_url):  # noqa: F811
    (tmp_path / "a.sql").write_text("create table prod.marts.orders (id int, tax int)")
    (tmp_path / "a.csv").write_text(as_csv([ran("select tax from orders")]))
    (tmp_path / "b.csv").write_text(
        as_csv([ran("select tax from orders", at="2024-04-01"), ran("select \0")])
    )
    walkback = Walkback(tmp_path / "home", WALKBACK_DATABASE_URL=postgres_url)
    walkback.json("ingest", tmp_path / "a.sql", tmp_path / "a.csv")
    walkback.json("ingest", tmp_path / "b.csv")
    assert walkback.json("impact", "orders.tax", "--change", "drop")["notify"] == ["ANA"]
