"""The score model, with a reader and a writer for each format."""
