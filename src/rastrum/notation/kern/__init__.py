"""Humdrum kern, read into the score model and written from it."""
