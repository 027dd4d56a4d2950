"""Composes a tile's SQL and the models behind it into one SELECT. Pure: syntax trees in, a tree out."""
