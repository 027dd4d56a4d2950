"""How things come to be known: readers, jobs and the one writer of facts."""
