"""The incident drill: how often does the ranking, with no warehouse, name the true origin of a fault?

    python -m benchmarks.drill [--set tuning|held-out] [--misses]

Generated warehouses run night after night in DuckDB. A case branches off a warehouse's history and runs
twice, with its fault and without. The difference gives the symptom and the traces; Walkback sees only
the files that a user would have.
"""
