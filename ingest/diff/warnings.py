"""What a report could not see."""

from graph.core.words import counted
from ingest.diff.results import Report


def warnings(report: Report) -> list[str]:
    """What the reader must know before trusting a quiet report."""
    seen, lost = report.seen, report.lost_lineage
    found = []
    if not seen.tiles_checked:
        advice = "" if seen.tiles_unconnected else " Give BI exports with --with."
        found.append(f"No tile was checked, so a dashboard may break unseen.{advice}")
    if seen.tiles_untraced:
        found.append(f"Tiles checked that are only partly traced: {seen.tiles_untraced:,}.")
    if seen.tiles_unconnected:
        found.append(f"Tiles that read nothing known of this project: {seen.tiles_unconnected:,}.")
    if report.problems:
        found.append(
            f"The input has {counted(len(report.problems), 'new problem')}, so not all of it was checked."
        )
    if lost.columns:
        found.append(
            f"Lineage is lost for {lost.columns:,} of {counted(lost.of, 'column')} ({lost.percent:g}%)."
        )
    return found
