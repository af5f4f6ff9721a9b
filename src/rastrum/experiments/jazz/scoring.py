"""A recogniser's error rates on the staff regions of lead sheets, in kern, whichever encoding it writes."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from rastrum.corpus.schema import Corpus, Row
from rastrum.errors import RastrumError
from rastrum.evaluation.error_rates import Errors, count_errors, error_rate
from rastrum.evaluation.split_scoring import PREDICTIONS, SYSTEM_KEY, read_passages
from rastrum.imaging.crops import STAFF_SPACE, rescale
from rastrum.layout.barlines import find_barlines
from rastrum.layout.straightening import SystemPicture
from rastrum.lettering.letterer import Letterer
from rastrum.notation.encodings import write_label
from rastrum.notation.labels import read_systems
from rastrum.notation.model import Score
from rastrum.notation.slicing import excerpt
from rastrum.outputs import OutputFolder
from rastrum.recognition.model.pictures import PICTURE_COLUMNS, SystemInput
from rastrum.recognition.reading.recogniser import Recogniser, SystemReading

ENCODING = "jazz-kern"
_Revise = Callable[[int, Score], None] | None


# The word tokenizer's tokens: a tab and a line end are words too.
_WORD = re.compile(r"[^\t\n]+|[\t\n]")


class SequenceRates(NamedTuple):
    """Character, word and line error rates, in per cent of the truths' length."""

    cer: float
    wer: float
    ler: float

    def __str__(self) -> str:
        return f"CER {self.cer:.2f}, WER {self.wer:.2f}, LER {self.ler:.2f}"


def sequence_rates(pairs: Sequence[tuple[str, str]]) -> SequenceRates:
    """The pooled rates of `pairs` of a prediction and its truth. Only LER sees a chord on the wrong note."""
    cuts = (list, _WORD.findall, str.splitlines)
    return SequenceRates(
        *(error_rate((cut(prediction), cut(truth)) for prediction, truth in pairs) for cut in cuts)
    )


def word_errors(prediction: str, truth: str) -> Errors:
    return count_errors(_WORD.findall(prediction), _WORD.findall(truth))


def score_lead_sheets(
    recogniser: Recogniser, corpus: Path, output: Path, split: str = "test", most: int | None = None
) -> SequenceRates:
    """The rates on a split of `corpus`, or on its first `most` regions. The predictions are written in `output`."""
    shards, folder = Corpus(corpus), OutputFolder(output)
    shards.require(ENCODING)
    regions = read_sheets(recogniser, islice(shards.rows(split, [*PICTURE_COLUMNS, ENCODING]), most))
    if not regions:
        raise RastrumError(f"{corpus}: the {split} split is empty")
    folder.write_json_lines(PREDICTIONS, regions)
    return sequence_rates([(region["prediction"], region["truth"]) for region in regions])


def read_sheets(recogniser: Recogniser, rows: Iterable[Row], letterer: Letterer | None = None) -> list[Row]:
    """Each row's names, `truth` and `prediction`. A row that kern cannot label is read, and then left out.

    A `letterer` reads the chord symbols again, as in transcription.
    """
    regions = []
    sheets = (list(sheet) for _, sheet in groupby(rows, itemgetter("score_id", "variant")))
    for sheet, readings in read_passages(recogniser, sheets):
        predictions = _as_kern(readings, recogniser, partial(_reread, letterer, sheet) if letterer else None)
        regions += [
            {name: row[name] for name in SYSTEM_KEY} | {"truth": row[ENCODING], "prediction": prediction}
            for row, prediction in zip(sheet, predictions, strict=True)
            if row[ENCODING]
        ]
    return regions


def _reread(letterer: Letterer, sheet: Sequence[Row], index: int, system: Score) -> None:
    given = SystemInput.from_row(sheet[index])
    zoom = STAFF_SPACE / given.staff_space
    staves = [(x0 * zoom, y0 * zoom, x1 * zoom, y1 * zoom) for x0, y0, x1, y1 in given.staves]
    picture = SystemPicture(rescale(given.image, zoom), staves)
    letterer.reread(system, picture.image, staves, find_barlines(picture), given.heading is not None)


def _as_kern(readings: Sequence[SystemReading], recogniser: Recogniser, revise: _Revise) -> list[str]:
    if recogniser.tokenizer.encoding == ENCODING:
        return ["".join(reading.labels) for reading in readings]
    return abc_as_kern([reading.abc for reading in readings], revise)


def abc_as_kern(labels: Sequence[str], revise: _Revise = None) -> list[str]:
    """One sheet's ABC `labels` in kern. They are joined first, so that a bare line takes the clef and key before."""
    score = read_systems(labels, revise).score
    systems = score.systems()
    if len(systems) != len(labels):  # a reading broke its own line, so each stands alone
        return [write_label(read_systems([label]).score, ENCODING) for label in labels]
    texts = []
    for bars in systems:
        shown = [index for index, staff in enumerate(score.staves) if not staff.measures[bars.start].hidden]
        texts.append(write_label(excerpt(score, bars, shown), ENCODING))
    return texts
