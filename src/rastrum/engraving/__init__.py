"""Engravers behind one interface: a score in; pages, geometry and drawn symbols out."""
