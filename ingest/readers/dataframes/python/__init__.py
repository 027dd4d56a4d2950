"""An abstract interpreter: it follows Python's syntax tree, and never runs or imports the code."""
