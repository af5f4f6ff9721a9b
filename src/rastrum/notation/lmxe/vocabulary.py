"""LMXE's words, shared by its reader and its writer."""

VERSION = "0.2.2"
NEW_SYSTEM = "<new-system>"
BREAKS = (NEW_SYSTEM, "<new-page>")
PART_TYPES = ("single", "multi", "grandstaff", "mixed")

# By the model's name, in the order of writing. Of names that share a token, the first is the one read.
ORNAMENT_TOKENS = {
    "fermata": "fermata",
    "invertedfermata": "fermata",
    "arpeggio": "arpeggiate",
    "arpeggio-up": "arpeggiate",
    "arpeggio-down": "arpeggiate",
    "staccato": "staccato",
    "accent": "accent",
    "marcato": "strong-accent",
    "tenuto": "tenuto",
    **{"/" * strokes: f"tremolo:single tremolo:{strokes}" for strokes in range(1, 5)},
    "trem(": "tremolo:start",  # its strokes are those of the next note
    **{f"trem{strokes}": f"tremolo:stop tremolo:{strokes}" for strokes in range(1, 5)},
    "trill": "trill-mark",
}
ORNAMENT_NAMES = {token: name for name, token in reversed(ORNAMENT_TOKENS.items())}
