"""OpenLineage events into the graph: `inbox` keeps them, `folding` sums them, `publishing` derives nodes."""
