"""Scores and faulty readings of them, and musicdiff's own verdict."""

import re
from random import Random

import converter21
import musicdiff

from rastrum.notation.files import parse_scores
from rastrum.notation.formats import FORMATS

SONG = """X:1
T:Evening
C:A. Writer
L:1/8
M:4/4
%%score 1 {2 | 3}
V:1 clef=treble nm="Voice"
V:2 clef=treble nm="Piano"
V:3 clef=bass
K:G
V:1
"^Andante" G2 A2 (Bc) d2 | !p! e4 d4 | c2 B2 "_dolce" A2 ^G2 | G8 |]
w: Now the day _ is o-ver, night is draw-ing nigh
V:2
!1!B,2 !2!D2 [DG]4 | [CE]4 [B,D]4 | (3EFG D2 C2 D2 | [B,D]8 |]
V:3
G,,8 | C,4 G,,4 | A,,2 B,,2 D,4 | G,,8 |]
"""


def written(abc, to="musicxml"):
    return FORMATS[to].write(parse_scores(abc.encode(), "tune.abc"))


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def misread(musicxml, seed, share=0.2):
    """With wrong pitches, lengths, slurs and syllables, and with bars lost, doubled and swapped."""
    random = Random(seed)

    def sometimes(pattern, change, text, share=share):
        return re.sub(pattern, lambda m: change(m) if random.random() < share else m[0], text, flags=re.S)

    text = sometimes(
        r"<step>.</step>", lambda _: f"<step>{random.choice('CDEFGAB')}</step>", musicxml.decode()
    )
    text = sometimes(r"<type>eighth</type>", lambda _: "<type>16th</type>", text, share / 2)
    text = sometimes(r"<duration>(\d+)<", lambda m: f"<duration>{2 * int(m[1])}<", text, share / 8)
    text = sometimes(r"<slur [^>]*/>|<dot ?/>", lambda _: "", text)
    text = sometimes(r"<text>\w", lambda _: "<text>x", text)
    bar = r"<measure (?:(?!<divisions>|</measure>).)*</measure>\s*"
    text = sometimes(bar, lambda m: m[0] * random.choice([0, 2]), text, share / 2)
    return sometimes(f"({bar})({bar})", lambda m: m[2] + m[1], text, share / 2).encode()


def musicdiffs_own(predicted, truth, lyrics=True):
    """Edits, both sizes and the edits by kind, as its batch evaluation gives them, with nothing changed."""
    converter21.register()
    detail = musicdiff.DetailLevel.AllObjects & ~(0 if lyrics else musicdiff.DetailLevel.Lyrics)
    own = musicdiff._diff_omr_ned_metrics(predicted, truth, detail)
    kinds = {kind.removesuffix(" OMR-ED"): edits for kind, edits in own.edit_distances_dict.items() if edits}
    return own.omr_edit_distance, own.pred_numsyms, own.gt_numsyms, kinds
