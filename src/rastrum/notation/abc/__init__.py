"""ABC 2.1, read into the score model and written from it."""
