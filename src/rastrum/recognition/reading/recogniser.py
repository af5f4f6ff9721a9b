"""Pictures of systems to system-level ABC, each system conditioned on what was read before it."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rastrum.imaging.crops import Grey
from rastrum.notation.labels import join_staves
from rastrum.recognition.model.context import History, Tokens
from rastrum.recognition.model.pictures import SystemInput, unit_pictures
from rastrum.recognition.model.places import Places
from rastrum.recognition.model.settings import ModelParams
from rastrum.recognition.reading.decoding import Decoded, DecodeParams, Engine, decode
from rastrum.tokenization.tokenizer import Tokenizer


class SystemReading(NamedTuple):
    abc: str
    complete: bool  # False where a label ran into the model's limit of tokens


@dataclass(frozen=True)
class Recogniser:
    engine: Engine
    model: ModelParams
    tokenizer: Tokenizer

    def read(self, systems: Iterable[SystemInput], params: DecodeParams | None = None) -> list[SystemReading]:
        """Consecutive systems of one score, from any system on."""
        return [reading for _, reading in self.read_scores([systems], params)]

    def read_scores(
        self, scores: Iterable[Iterable[SystemInput]], params: DecodeParams | None = None
    ) -> Iterator[tuple[int, SystemReading]]:
        """Each system's reading, with the number of its score. A score's systems come in their order.

        A system waits for the one before it, so a batch is filled with the next system of several scores.
        """
        params = params or DecodeParams()
        limit = self.model.context_tokens if params.context else 0
        unopened = ((number, iter(score), History(limit)) for number, score in enumerate(scores))
        opened: list[tuple[int, Iterator[SystemInput], History]] = []
        while True:
            waiting, opened = iter(opened), []
            inputs: list[tuple[list[Grey], list[Tokens]]] = []
            for number, systems, history in itertools.chain(waiting, unopened):
                if (system := next(systems, None)) is not None:
                    opened.append((number, systems, history))
                    inputs.append(self._inputs(system, history))
                    if sum(len(pictures) for pictures, _ in inputs) >= params.batch_size:
                        break
            if not inputs:
                return
            results = self._decode(inputs, params)
            for (number, _, history), (pictures, contexts) in zip(opened, inputs, strict=True):
                labels = list(itertools.islice(results, len(pictures)))
                tracks = labels[len(labels) - len(contexts) :]
                history.add([label.tokens for label in tracks])
                yield number, self._joined(labels, len(tracks))
            opened += waiting

    def _inputs(self, system: SystemInput, history: History) -> tuple[list[Grey], list[Tokens]]:
        tracks = 1 if self.model.unit == "system" else len(system.staves)
        return unit_pictures(system, self.model), history.contexts(tracks)

    def _decode(
        self, inputs: Sequence[tuple[list[Grey], list[Tokens]]], params: DecodeParams
    ) -> Iterator[Decoded]:
        pictures: list[Grey] = []
        contexts: list[Tokens] = []
        for own_pictures, own_contexts in inputs:
            pictures += own_pictures
            contexts += [[]] * (len(own_pictures) - len(own_contexts)) + own_contexts  # a heading has none
        return iter(
            decode(
                self.engine,
                pictures,
                contexts,
                self.model.target_tokens,
                Places(self.model, self.tokenizer),
                params,
            )
            if pictures
            else []
        )

    def _joined(self, labels: Sequence[Decoded], tracks: int) -> SystemReading:
        texts = [self.tokenizer.decode(label.tokens) for label in labels]
        if self.model.unit == "system":
            [abc] = texts
        else:
            abc = join_staves(texts.pop(0) if len(texts) > tracks else "", texts)
        return SystemReading(abc, all(label.complete for label in labels))
