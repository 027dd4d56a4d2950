"""What people set in the page. Each kind is a source like any other."""
