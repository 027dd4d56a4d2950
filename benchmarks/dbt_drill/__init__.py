"""Plants faults in projects that real dbt builds, and judges `walkback probe` from outside.

`project` reads what is to happen, `nights` runs it, `build` keeps each case with its truth, `score` asks
Walkback, and `report` marks the answers. The method is in docs/development/measurements.md.
"""
