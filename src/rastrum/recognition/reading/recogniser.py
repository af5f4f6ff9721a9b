"""Pictures of systems to system-level ABC, each system conditioned on what was read before it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple, cast

from rastrum.correction.bar_counts import inked_counts
from rastrum.correction.bar_tracker import BarTracker, DecodedBar
from rastrum.correction.consensus import Consensus, MetreTracker
from rastrum.correction.ink import PlacedStaff
from rastrum.imaging.crops import Grey
from rastrum.notation.abc.lexer import OPENING, USUAL_OPENINGS
from rastrum.notation.encodings import as_abc
from rastrum.notation.labels import join_staves
from rastrum.recognition.model.anchor_tokens import fit_table
from rastrum.recognition.model.context import History, Places, Tokens, best_path, has_voice_lines
from rastrum.recognition.model.network_params import COLUMN_WIDTH, NetworkParams
from rastrum.recognition.model.pictures import SystemInput, strip_barlines, system_points, unit_pictures
from rastrum.recognition.reading.decoding import (
    Decoded,
    DecodeParams,
    Engine,
    Floats,
    LogitsProcessor,
    Steps,
    decode,
)
from rastrum.recognition.reading.processors import (
    ClefPrior,
    CtcPrefixScorer,
    FaultPenalty,
    UnreadPenalty,
    anchored,
)
from rastrum.recognition.reading.tracking import FoundSymbols, PointingSteps, SymbolTracker, place_staff
from rastrum.tokenization.tokenizer import Tokenizer

# A label ends with its layout, which the CTC head does not read. These stand for it, alone and among other staves.
_USUAL_ENDINGS = "\n%%score 1\n", "\n%%score 1 |\n"


class SystemReading(NamedTuple):
    abc: str
    complete: bool  # False where a label ran into the model's limit of tokens
    labels: Sequence[str] = ()  # as the model wrote them: one for each staff, or one for the system
    # From 0 to 1, for each staff and each of its bars. Only staves in ABC have them.
    confidences: Sequence[Sequence[float]] = ()
    staves: Sequence[PlacedStaff] = ()  # where their symbols stand, if the network finds them


@dataclass
class ScoreMemory:
    """What the systems of a piece so far tell the next one."""

    history: History
    metres: MetreTracker


class _Score(NamedTuple):
    number: int
    systems: Iterator[SystemInput]
    memory: ScoreMemory


@dataclass
class _Strip:
    """One picture on its way through the network."""

    picture: Grey
    context: Tokens
    barlines: Sequence[float] = ()  # in staff spaces
    is_staff: bool = True
    decoded: Decoded = field(init=False)
    found: FoundSymbols | None = None
    bars: list[DecodedBar] = field(default_factory=list)
    consensus: Consensus | None = None


class _System(NamedTuple):
    score: _Score
    heading: list[_Strip]  # one, or none
    tracks: list[_Strip]  # its staves, or the whole of it
    given: SystemInput


@dataclass(frozen=True)
class Recogniser:
    engine: Engine
    model: NetworkParams
    tokenizer: Tokenizer
    decoding: DecodeParams = field(default_factory=DecodeParams)  # that came in its file

    def read(
        self,
        systems: Iterable[SystemInput],
        params: DecodeParams | None = None,
        memory: ScoreMemory | None = None,
    ) -> list[SystemReading]:
        """Consecutive systems of one score, from any system on. With one `memory`, calls go on from each other."""
        params = self.decoding.overruled_by(params)
        score = _Score(0, iter(systems), memory or self._empty_memory(params))
        return [reading for _, reading in self._read(iter([score]), params)]

    def new_memory(self, params: DecodeParams) -> ScoreMemory | None:
        """For reading a score in several calls. None where no system waits for the one before, so neither need they."""
        return self._empty_memory(params) if self._reads_in_turn(params) else None

    def _empty_memory(self, params: DecodeParams) -> ScoreMemory:
        return ScoreMemory(History(self.model.context_tokens * params.context), MetreTracker(params.costs))

    def read_scores(
        self, scores: Iterable[Iterable[SystemInput]], params: DecodeParams | None = None
    ) -> Iterator[tuple[int, SystemReading]]:
        """Each system's reading, with the number of its score. A score's systems come in their order.

        Where a system waits for the label of the one before it, a batch holds the next system of several scores.
        """
        params = self.decoding.overruled_by(params)
        unopened = (
            _Score(number, iter(own), self._empty_memory(params)) for number, own in enumerate(scores)
        )
        return self._read(unopened, params)

    def _read(self, unopened: Iterator[_Score], params: DecodeParams) -> Iterator[tuple[int, SystemReading]]:
        in_turn = self._reads_in_turn(params)
        for batch in self._batches(unopened, params.batch_size, in_turn):
            strips = [strip for system in batch for strip in system.heading + system.tracks]
            if strips:
                steps = self._begin(strips)
                if self._has_ctc_context(params):
                    self._look_ahead(batch, iter(steps.first_voices))
                for strip, decoded in zip(strips, self._decode(steps, strips, params), strict=True):
                    strip.decoded = decoded
            if self._has_staves_in_abc:
                self._check(batch, params)
            for system in batch:
                if in_turn:
                    self._remember(system, [strip.decoded.tokens for strip in system.tracks])
                yield system.score.number, self._joined(system)

    def _reads_in_turn(self, params: DecodeParams) -> bool:
        return params.context and self.model.context_tokens > 0 and not self._has_ctc_context(params)

    def _has_ctc_context(self, params: DecodeParams) -> bool:
        # A network without symbols leans on its context, and is misled by one that is not a true label.
        is_able = self.model.uses_ctc and self.model.uses_symbols and self._has_staves_in_abc
        return params.context and params.ctc_context and is_able

    def _look_ahead(self, batch: Sequence[_System], heads: Iterator[Floats]) -> None:
        """Give each staff as its context what the CTC head has read of those before, whose labels are yet to come."""
        for system in batch:
            own = [next(heads) for _ in system.heading + system.tracks][len(system.heading) :]
            for strip, context in zip(
                system.tracks, system.score.memory.history.contexts(len(own)), strict=True
            ):
                strip.context = context
            ending = self.tokenizer.encode(_USUAL_ENDINGS[len(own) > 1])
            self._remember(system, [best_path(head) + ending for head in own])

    def _remember(self, system: _System, labels: Sequence[Tokens]) -> None:
        history = system.score.memory.history
        history.add(labels)
        if self._has_staves_in_abc and all("|]$" in self.tokenizer.decode(label) for label in labels):
            history.clear()  # the next piece has a key of its own

    def _batches(self, unopened: Iterator[_Score], size: int, in_turn: bool) -> Iterator[list[_System]]:
        """`in_turn`, a score's next system joins a batch only after the one before it has been read."""
        ready: deque[_Score] = deque()
        while True:
            batch: list[_System] = []
            strips = 0
            while strips < size and (score := ready.popleft() if ready else next(unopened, None)):
                if (given := next(score.systems, None)) is not None:
                    batch.append(self._system(score, given))
                    strips += len(batch[-1].heading + batch[-1].tracks)
                    ready.extend([] if in_turn else [score])
            if not batch:
                return
            yield batch
            ready.extend(system.score for system in batch if in_turn)

    @property
    def _has_staves_in_abc(self) -> bool:
        return self.model.unit == "staff" and self.tokenizer.encoding == "abc"

    @cached_property
    def _bar_tracker(self) -> BarTracker:
        return BarTracker(self.tokenizer)

    @cached_property
    def _fits(self) -> Floats:
        return fit_table(self.tokenizer, self.model.heights)

    @cached_property
    def _places(self) -> Places:
        return Places(self.model, self.tokenizer)

    def _system(self, score: _Score, given: SystemInput) -> _System:
        pictures = unit_pictures(given, self.model)
        contexts = score.memory.history.contexts(1 if self.model.unit == "system" else len(given.staves))
        headings = len(pictures) - len(contexts)
        heading = [
            _Strip(picture, [], is_staff=False) for picture in pictures[:headings] if self._has_staves_in_abc
        ]
        tracks = list(map(_Strip, pictures[headings:], contexts))
        # On a single staff, worn stems pass for barlines too often.
        for strip, staff in zip(tracks, given.staves, strict=True) if len(tracks) > 1 else ():
            strip.barlines = strip_barlines(given, staff, self.model)
        return _System(score, heading, tracks, given)

    @cached_property
    def _rare_openings(self) -> list[int]:
        """The tokens that open a staff with another clef, where the treble and the bass have one of their own."""
        texts = [self.tokenizer.decode([token]) for token in range(self.tokenizer.size)]
        if not set(texts).issuperset(USUAL_OPENINGS):
            return []
        is_rare = (text.startswith(OPENING) and not text.startswith(USUAL_OPENINGS) for text in texts)
        return [token for token, own in enumerate(is_rare) if own]

    def _begin(self, strips: Sequence[_Strip]) -> Steps:
        return self.engine.begin([strip.picture for strip in strips])

    def _decode(
        self, steps: Steps, strips: Sequence[_Strip], params: DecodeParams, *processors: LogitsProcessor
    ) -> list[Decoded]:
        tracker = None
        if self.model.uses_symbols:
            pointing = cast(PointingSteps, steps)
            for strip, found in zip(strips, pointing.symbols, strict=True):
                strip.found = found
            steps = tracker = SymbolTracker(pointing, self.tokenizer, self._fits)
            processors = ClefPrior(self._rare_openings, params.rare_clef_penalty), *processors
            if params.unread_penalty:
                processors = UnreadPenalty(tracker, self._bar_tracker, params.unread_penalty), *processors
        if params.ctc_weight and (heads := steps.first_voices):
            if self._has_staves_in_abc:
                frames = self.model.ctc_frames * self.model.staff_space / COLUMN_WIDTH
                heads = [
                    anchored(head, self._bar_tracker.barlines, strip.barlines, frames)
                    for head, strip in zip(heads, strips, strict=True)
                ]
            are_staves, voice_lines = [strip.is_staff for strip in strips], has_voice_lines(self.tokenizer)
            processors = CtcPrefixScorer(heads, are_staves, params.ctc_weight, voice_lines), *processors
            del heads  # a megabyte for each staff
        contexts = [strip.context for strip in strips]
        return decode(
            steps,
            contexts,
            self.model.target_tokens,
            self._places,
            params,
            processors,
            tracker.trail if tracker else None,
        )

    def _check(self, batch: Sequence[_System], params: DecodeParams) -> None:
        """A staff at odds with its system is read again, by a search that is charged for each fault."""
        doubted: list[tuple[_Strip, Consensus, float]] = []
        for system in batch:
            for strip in system.tracks:
                strip.bars = self._bar_tracker.bars(strip.decoded.tokens, strip.decoded.log_probs)
            given = system.given
            inked = inked_counts(given.barlines, given.staves[0][0], given.staff_space)
            consensus = system.score.memory.metres.consensus([strip.bars for strip in system.tracks], inked)
            for strip in system.tracks:
                strip.consensus = consensus
                if params.check_beam and (faults := consensus.faults(strip.bars)):
                    doubted.append((strip, consensus, strip.decoded.score - params.fault_penalty * faults))
        if not doubted:
            return
        strips, consensuses, to_beat = zip(*doubted, strict=True)
        processor = FaultPenalty(self._bar_tracker, consensuses, to_beat, params.fault_penalty)
        wider = params.model_copy(update={"beam_size": max(params.beam_size, params.check_beam)})
        for strip, score, decoded in zip(
            strips, to_beat, self._decode(self._begin(strips), strips, wider, processor), strict=True
        ):
            if decoded.complete and decoded.score > score:
                strip.decoded, strip.bars = decoded, self._bar_tracker.bars(decoded.tokens, decoded.log_probs)

    def _joined(self, system: _System) -> SystemReading:
        # A heading that loops is dropped, and says nothing against the music.
        heading = "".join(
            self.tokenizer.decode(s.decoded.tokens) for s in system.heading if s.decoded.complete
        )
        labels = [self.tokenizer.decode(strip.decoded.tokens) for strip in system.tracks]
        if self.tokenizer.encoding != "abc":
            abc = as_abc(self.tokenizer.encoding, labels)
        else:
            abc = join_staves(heading, labels) if self.model.unit == "staff" else labels[0]
        complete = all(strip.decoded.complete for strip in system.tracks)
        confidences = [strip.consensus.confidences(strip.bars) for strip in system.tracks if strip.consensus]
        staves = [
            place_staff(
                strip.decoded,
                strip.found,
                self.tokenizer,
                partial(system_points, system.given, box, self.model),
            )
            for strip, box in zip(system.tracks, system.given.staves, strict=False)
            if strip.found
        ]
        return SystemReading(abc, complete, labels, confidences, staves)
