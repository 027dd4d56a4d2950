class UnusableInput(Exception):
    """Nothing could be ingested. The message names the cause."""
