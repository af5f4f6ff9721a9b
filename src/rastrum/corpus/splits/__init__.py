"""Which scores are one work, and which split each work goes to."""
