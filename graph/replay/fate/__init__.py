"""What becomes of one row on its way to a number, and which rows a stored table has wrong."""
