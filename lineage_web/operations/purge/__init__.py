"""Removes a text, a snapshot or a result from all that is stored, with every copy that was made of it."""
