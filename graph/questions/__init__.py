"""The questions that the page, the API and the commands ask, one to a module."""
