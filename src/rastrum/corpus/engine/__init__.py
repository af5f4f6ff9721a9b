"""Running a build's tasks: the Beam pipeline, its runners and its worker processes."""
