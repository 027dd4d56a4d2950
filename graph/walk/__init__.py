"""The parts of a walk: its moment, its hops, and what changed on its path."""
