"""Which slice carries a cause: its effect by the values of columns."""
