"""A reader for each kind of file that holds pages. Each is imported when such a file comes."""
