"""MusicXML, read into the score model and written from it."""
