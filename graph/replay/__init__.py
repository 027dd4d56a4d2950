"""Diagnosis by replay: experiments on a number in the warehouse, each with one cause undone."""
