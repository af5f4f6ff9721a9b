"""The one exception that users are meant to see."""


class RastrumError(Exception):
    """A fault in the input or the set-up. Its message is one line that names the file and the cause."""
