"""Where tagged data goes, and how to erase it."""
