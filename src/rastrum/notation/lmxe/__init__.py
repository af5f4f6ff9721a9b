"""LMXE, the Linearized MusicXML of several parts, read into the score model and written from it."""
