"""Checks each label against what the engraver drew."""
