"""Which stored source an input is a new version of, and what replacing that source would end."""
