"""Pages, crops and degradation, the same for training and for reading."""
