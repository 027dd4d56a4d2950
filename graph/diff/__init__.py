"""Two versions of a project in, what differs and whom it reaches out. Pure: nothing here reads or stores."""
