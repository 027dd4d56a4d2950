"""Marquez's read routes, so that scripts written for it keep working."""
