"""MuseScore 3 and 4 as an engraver."""
