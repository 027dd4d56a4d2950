"""Users' Jinja, run in a sandbox in which a value that cannot be known becomes a marked gap."""
