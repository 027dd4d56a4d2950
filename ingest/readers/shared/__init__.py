"""What readers have in common. Readers do not import one another."""
