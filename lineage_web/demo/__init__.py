"""The demo: a simulated shop, ingested like any other project."""
