"""Tables that cannot be recomputed have only their own history to be held against."""
