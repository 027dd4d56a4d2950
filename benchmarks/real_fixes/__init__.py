"""Whether a model's first notes point at the lines that a real fix went on to change."""
