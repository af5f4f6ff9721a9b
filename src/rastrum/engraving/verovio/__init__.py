"""Verovio as an engraver: the score goes in as MEI, and its SVG is read for geometry and painted."""
