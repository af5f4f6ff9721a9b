"""A recogniser's error rates on the staff regions of lead sheets, in kern, whichever encoding it writes."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

from tqdm import tqdm

from rastrum.corpus.schema import Corpus, Row
from rastrum.errors import RastrumError
from rastrum.evaluation.sequence_rates import SequenceRates, sequence_rates
from rastrum.notation.encodings import write_label
from rastrum.notation.labels import read_systems
from rastrum.notation.slicing import excerpt
from rastrum.recognition.model.pictures import PICTURE_COLUMNS, SystemInput
from rastrum.recognition.reading.recogniser import Recogniser, SystemReading

ENCODING = "jazz-kern"
PREDICTIONS = "predictions.jsonl"
_NAMES = ("score_id", "variant", "system_index")


def score_lead_sheets(
    recogniser: Recogniser, corpus: Path, output: Path, split: str = "test", most: int | None = None
) -> SequenceRates:
    """Read the split, or its first `most` regions. Each prediction is written in the folder `output`."""
    shards = Corpus(corpus)
    shards.require(ENCODING)
    regions = read_sheets(recogniser, islice(shards.rows(split, [*PICTURE_COLUMNS, ENCODING]), most))
    if not regions:
        raise RastrumError(f"{corpus}: the {split} split is empty")
    output.mkdir(parents=True, exist_ok=True)
    (output / PREDICTIONS).write_text("".join(json.dumps(region) + "\n" for region in regions), "utf-8")
    return sequence_rates([(region["prediction"], region["truth"]) for region in regions])


def read_sheets(recogniser: Recogniser, rows: Iterable[Row]) -> list[Row]:
    """Each row's names, `truth` and `prediction`. A row that kern cannot label is read, and then left out."""
    sheets: list[list[Row]] = []

    def pictures() -> Iterator[list[SystemInput]]:
        for _, group in groupby(rows, itemgetter("score_id", "variant")):
            sheet = list(group)
            sheets.append([{name: row[name] for name in _NAMES} | {"truth": row[ENCODING]} for row in sheet])
            yield list(map(SystemInput.from_row, sheet))

    readings: dict[int, list[SystemReading]] = defaultdict(list)
    for number, reading in tqdm(recogniser.read_scores(pictures()), "Reading", unit=" regions"):
        readings[number].append(reading)
    return [
        region | {"prediction": prediction}
        for number, sheet in enumerate(sheets)
        for region, prediction in zip(sheet, _as_kern(readings[number], recogniser), strict=True)
        if region["truth"]
    ]


def _as_kern(readings: Sequence[SystemReading], recogniser: Recogniser) -> list[str]:
    if recogniser.tokenizer.encoding == ENCODING:
        return ["".join(reading.labels) for reading in readings]
    return abc_as_kern([reading.abc for reading in readings])


def abc_as_kern(labels: Sequence[str]) -> list[str]:
    """The systems of one sheet are joined first, so that a line without clef and key takes those before it."""
    score = read_systems(labels).score
    systems = score.systems()
    if len(systems) != len(labels):  # a reading broke its own line, so each stands alone
        return [write_label(read_systems([label]).score, ENCODING) for label in labels]
    texts = []
    for bars in systems:
        shown = [index for index, staff in enumerate(score.staves) if not staff.measures[bars.start].hidden]
        texts.append(write_label(excerpt(score, bars, shown), ENCODING))
    return texts
