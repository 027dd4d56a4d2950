"""Reads a graph, stored or in memory: nodes by reference, paths and search."""
