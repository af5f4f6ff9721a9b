"""OMR-NED: the symbols to insert and delete to turn a prediction into the truth, over the symbols of both.

The counting is musicdiff's, unmodified. It can hang or crash on a malformed score, so it runs in children.
"""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from rastrum.children import ChildError, ChildTimeoutError, Worker

Pair = tuple[bytes | None, bytes]  # MusicXML: the prediction, or None where there is none, and the truth


@dataclass(frozen=True)
class Distance:
    edits: int
    predicted_symbols: int
    truth_symbols: int
    kinds: dict[str, int] = field(default_factory=dict)  # the edits, by musicdiff's kind of error
    # "missing", "unreadable", "crashed" or "timed out": then the prediction counts as an empty score.
    # "unreadable truth": then there is nothing to count.
    failure: str | None = None

    @property
    def ned(self) -> float:
        """In per cent."""
        return pooled([self])


def pooled(distances: Iterable[Distance]) -> float:
    """OMR-NED of a whole set in per cent, each pair weighing as much as it has symbols."""
    edits = symbols = 0
    failed = False
    for distance in distances:
        edits += distance.edits
        symbols += distance.predicted_symbols + distance.truth_symbols
        failed |= distance.failure is not None
    return 100 * edits / symbols if symbols else 100.0 * failed


def compare_pairs(pairs: Iterable[Pair], seconds: float = 60, workers: int = 1) -> Iterator[Distance]:
    """One distance a pair, in order. `seconds` limits each comparison; `pairs` is read as it is needed."""
    idle: SimpleQueue[Worker] = SimpleQueue()

    def compare(pair: Pair) -> Distance:
        worker = idle.get()
        try:
            return _compare_in(worker, *pair, seconds)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(workers):
            idle.put(stack.enter_context(Worker()))
        threads = ThreadPoolExecutor(workers)
        stack.callback(threads.shutdown, cancel_futures=True)
        pending: deque[Future[Distance]] = deque()
        for pair in pairs:
            pending.append(threads.submit(compare, pair))
            if len(pending) > 16 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _compare_in(worker: Worker, predicted: bytes | None, truth: bytes, seconds: float) -> Distance:
    failure = "missing"
    if predicted is not None:
        try:
            worker.call(_load_musicdiff, seconds=_START_SECONDS)
            return worker.call(_distance, predicted, truth, seconds=seconds)
        except ChildTimeoutError:
            failure = "timed out"
        except ChildError:
            failure = "crashed"
        except ValueError:
            failure = "unreadable"
    try:
        symbols = worker.call(_count_symbols, truth, seconds=seconds + _START_SECONDS)
    except (ChildError, ValueError):
        return Distance(0, 0, 0, failure="unreadable truth")
    return Distance(symbols, 0, symbols, {"failed prediction": symbols}, failure)


# The rest runs in the child, which alone imports music21.

_START_SECONDS = 300


def _load_musicdiff() -> int:
    """Returns the level of detail: musicdiff's default without lyrics, which labels leave out."""
    from musicdiff import DetailLevel

    return int(DetailLevel.AllObjects & ~DetailLevel.Lyrics)


def _annotate(musicxml: bytes) -> Any:
    from music21 import converter
    from musicdiff import AnnScore

    warnings.simplefilter("ignore")
    try:
        return AnnScore(converter.parseData(musicxml, format="musicxml"), _load_musicdiff())
    except Exception as error:  # music21 raises anything at all, and not all of it can be pickled
        raise ValueError(str(error)) from None


def _count_symbols(musicxml: bytes) -> int:
    return int(_annotate(musicxml).notation_size())


def _distance(predicted: bytes, truth: bytes) -> Distance:
    from musicdiff import Comparison, Visualization

    ours, theirs = _annotate(predicted), _annotate(truth)
    try:
        operations, edits = Comparison.annotated_scores_diff(ours, theirs)
        kinds = Visualization.get_edit_distances_dict(operations, 0, _load_musicdiff())
    except Exception as error:
        raise ChildError(str(error)) from None
    kinds = {kind.removesuffix(" OMR-ED"): count for kind, count in kinds.items() if count}
    return Distance(edits, ours.notation_size(), theirs.notation_size(), kinds)
