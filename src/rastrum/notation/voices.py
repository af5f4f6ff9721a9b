"""The one order of a staff's voices, whatever numbers the source gave them."""

from rastrum.notation.model import Event, Measure, Staff


def order_voices(staff: Staff) -> None:
    """Put voices with their stems up first, and close up unused places.

    Bars that a tie, slur or beam links are ordered together, so that a voice keeps its place across the link.
    """
    measures = staff.measures
    if all(len(measure.voices) < 2 for measure in measures):
        return
    slur_ends = {
        slur: bar for bar, measure in enumerate(measures) for e in measure.events() for slur in e.slur_stops
    }
    first = linked_to = 0
    for bar, measure in enumerate(measures):
        for voice in filter(None, measure.voices):
            for event in voice:
                for slur in event.slur_starts:
                    linked_to = max(linked_to, slur_ends.get(slur, 0))
            for note in voice[-1].notes:
                if note.tie:
                    linked_to = max(linked_to, bar + 1)
        if bar + 1 == len(measures) or (
            linked_to <= bar and not any(map(opens_beamed, measures[bar + 1].voices))
        ):
            _order_run(measures[first : bar + 1])
            first = bar + 1


def opens_beamed(voice: list[Event]) -> bool:
    """Whether a beam comes over the barline to the voice's first note."""
    return next((event.beams > 0 for event in voice if event.notes and not event.grace), False)


def _order_run(measures: list[Measure]) -> None:
    if all(len(measure.voices) < 2 and all(measure.voices) for measure in measures):
        return
    shared: dict[int, list[Event]] = {}
    for measure in measures:
        sounding = {slot: voice for slot, voice in enumerate(measure.voices) if voice}
        for slot, voice in sounding.items():
            # Stems say which voice is the upper one only where there are several.
            shared.setdefault(slot, []).extend(voice if len(sounding) > 1 else ())
    slots = sorted(shared, key=lambda slot: (*_height(shared[slot]), slot))
    for measure in measures:
        voices = [measure.voices[slot] if slot < len(measure.voices) else [] for slot in slots]
        while voices and not voices[-1]:
            voices.pop()
        measure.voices = voices


def _height(events: list[Event]) -> tuple[int, float]:
    stemmed = [event for event in events if event.stem and event.notes and not event.grace]
    if not stemmed:
        return 0, 0
    downward = sum(1 if event.stem == "down" else -1 for event in stemmed)
    return (downward > 0) - (downward < 0), -sum(event.notes[-1].step for event in stemmed) / len(stemmed)
