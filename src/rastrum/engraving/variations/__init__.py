"""Seeded changes to what a score says, made before it is engraved and labelled."""
