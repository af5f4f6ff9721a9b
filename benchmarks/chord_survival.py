"""How many of a folder's chord symbols come back from MusicXML through kern, and through ABC.

    python benchmarks/chord_survival.py FOLDER

A chord survives if it has the same bar, beat, root, tones and bass. music21 reads both ends, as an outside judge
for every `--judge`th file; Rastrum's reader does for all, and the total is the count of `<harmony>` elements.
"""

import argparse
from collections import Counter
from pathlib import Path

from music21 import converter, harmony

from rastrum.notation.convert import score_files
from rastrum.notation.files import parse_scores
from rastrum.notation.formats import FORMATS
from rastrum.notation.musicxml.document import parse_document


def chords(data: bytes) -> Counter:
    (score,) = parse_scores(data, "score.musicxml")
    found: Counter = Counter()
    for staff in score.staves:
        start = 0
        for measure in staff.measures:
            found.update((start + mark.onset, mark.harmony) for mark in measure.marks if mark.harmony)
            start += measure.length
    return found


def judged(source: Path | str) -> Counter:
    score = (
        converter.parse(source, forceSource=True) if isinstance(source, Path) else converter.parseData(source)
    )
    return Counter(
        (chord.measureNumber - first.number, chord.offset, chord.bass().name, frozenset(chord.pitchClasses))
        for first in [score.parts[0].getElementsByClass("Measure")[0]]
        for chord in score.recurse().getElementsByClass(harmony.ChordSymbol)
        if chord.pitches
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--judge", type=int, default=10)
    arguments = parser.parse_args()
    counts: Counter = Counter()
    files = score_files([arguments.folder])
    for number, file in enumerate(files):
        data = file.read_bytes()
        counts["all"] += len(parse_document(data, str(file)).findall(".//harmony"))
        before, outside = chords(data), judged(file) if number % arguments.judge == 0 else None
        counts["judged"] += outside.total() if outside else 0
        for name in ("kern", "abc"):
            between = FORMATS[name].write(parse_scores(data, file.name))
            back = FORMATS["musicxml"].write(parse_scores(between, f"score{FORMATS[name].suffix}"))
            counts[name] += (before & chords(back)).total()
            counts[name, "judged"] += (outside & judged(back.decode())).total() if outside else 0
    for name in ("kern", "abc"):
        print(
            f"{name}: {counts[name]} of {counts['all']} chords in {len(files)} files, "
            f"{counts[name] / counts['all']:.2%}; by music21, {counts[name, 'judged']} of {counts['judged']}"
        )


if __name__ == "__main__":
    main()
