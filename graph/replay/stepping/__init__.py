"""Steps through one model: the rows that go into and come out of each of its lines."""
