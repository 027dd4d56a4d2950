"""What an installation lacks, and what each addition would give."""

from graph import models
from graph.core.results import NextStep, Overview
from graph.probes.connections import configured


def next_steps(known: Overview) -> list[NextStep]:
    steps = []
    if known.tiles and not known.models:
        steps.append(
            NextStep(
                "Models",
                "to walk past the tiles to where their tables come from",
                "Ingest a dbt project or a folder of SQL.",
            )
        )
    elif known.models_traced < 0.9 * known.models:
        steps.append(
            NextStep(
                "Table columns",
                "to trace through select *",
                "Ingest dbt's catalog.json or a schema export. walkback coverage lists each blind spot.",
            )
        )
    if not known.tiles:
        steps.append(
            NextStep(
                "A BI export",
                "to start from the number that looks wrong",
                "Ingest one from Superset, Metabase, Looker, Tableau, Power BI, Grafana, Redash or "
                "Lightdash, or a CSV of dashboard,tile,sql.",
            )
        )
    if not (models.Check.objects.exists() or models.Load.objects.exists()):
        steps.append(
            NextStep(
                "Checks and loads",
                "to rank which hop broke it on a given day",
                "Ingest dbt's run_results.json, Soda or Great Expectations results, or OpenLineage events.",
            )
        )
    if not configured():
        steps.append(
            NextStep(
                "A read-only warehouse connection",
                "to see live values and find faults that no check caught",
                "Set WALKBACK_WAREHOUSE to a duckdb://, postgresql://, snowflake:// or bigquery:// URL.",
            )
        )
    return steps
