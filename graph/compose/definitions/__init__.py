"""A number's definition through many models, in a form in which two can be compared and mixed."""
