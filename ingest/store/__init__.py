"""Writes snapshots, checks and loads, and the graph that is derived from them."""
