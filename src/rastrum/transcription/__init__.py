"""PDFs and pictures to scores: the detector and the recogniser together."""
