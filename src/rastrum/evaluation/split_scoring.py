"""Reading a corpus's rows with a recogniser, and scoring the readings against their labels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tqdm import tqdm

from rastrum.corpus.schema import Row
from rastrum.evaluation.omr_ned import Distance, Pair, compare_pairs
from rastrum.notation.labels import read_systems
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.recognition.model.pictures import SystemInput
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.recogniser import Recogniser, SystemReading
from rastrum.subprocesses import usable_cores

PREDICTIONS = "predictions.jsonl"
SYSTEM_KEY = ("score_id", "variant", "system_index")  # the columns that name a system

_PAIRS_FOR_A_WORKER = 32  # fewer take less time than its start


class ReadPassage(NamedTuple):
    """Consecutive systems of one score, and what was read from each."""

    rows: Sequence[Row]
    readings: list[SystemReading]


def read_passages(
    recogniser: Recogniser,
    passages: Iterable[Sequence[Row]],
    params: DecodeParams | None = None,
    systems: int | None = None,
) -> Iterator[ReadPassage]:
    """Read `passages`, each of consecutive rows with the `PICTURE_COLUMNS`, and give them back in order.

    A system's context is what was read before it, never the truth. Their number, `systems`, sizes the progress bar.
    """
    pending: dict[int, ReadPassage] = {}

    def pictures(number: int, rows: Sequence[Row]) -> Iterator[SystemInput]:
        pending[number] = ReadPassage(rows, [])
        return map(SystemInput.from_row, rows)

    readings = recogniser.read_scores((pictures(*passage) for passage in enumerate(passages)), params)
    for number, reading in tqdm(readings, "Reading", systems, unit=" systems"):
        pending[number].readings.append(reading)
        for first, passage in list(pending.items()):
            if len(passage.readings) < len(passage.rows):
                break
            yield pending.pop(first)


def label_pair(predictions: Sequence[str], truths: Sequence[str]) -> Pair:
    """The predicted and the true ABC labels of a passage, each joined into one score in MusicXML."""
    predicted, true = (read_systems(labels).score for labels in (predictions, truths))
    # The reader puts an empty bar for what it cannot read, which must not earn marks.
    missing = true.has_music and not predicted.has_music
    return None if missing else write_musicxml(predicted), write_musicxml(true)


def label_distances(pairs: Iterable[Pair], count: int, seconds: float) -> list[Distance]:
    """The distances of `count` short `pairs`, in order, on as many cores as pay. `seconds` limits each."""
    workers = min(usable_cores(), 1 + count // _PAIRS_FOR_A_WORKER)
    return list(tqdm(compare_pairs(pairs, seconds, workers), "Scoring", count, unit=" labels"))
