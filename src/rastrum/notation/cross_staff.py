"""Voices that cross between a keyboard's staves, parted into what each staff shows."""

from dataclasses import replace

from rastrum.notation.model import Event, Score
from rastrum.notation.settling import settle
from rastrum.notation.voices import order_voices


def split_cross_staff(score: Score) -> bool:
    """Move each event, in place, to a voice of the staff that it is printed on. Returns whether any moved.

    A staff's strip does not show the notes of the next staff, so its label must not hold them.
    """
    moved = False
    for home, staff in enumerate(score.staves):
        for bar, measure in enumerate(staff.measures):
            for slot, voice in enumerate(measure.voices):
                shifts = sorted({event.staff_shift for event in voice} - {0})
                for shift in shifts:
                    voices = score.staves[home + shift].measures[bar].voices
                    free = next((free for free, other in enumerate(voices) if not other), len(voices))
                    voices[free : free + 1] = [_share(voice, shift)]
                if shifts:
                    measure.voices[slot], moved = _share(voice, 0), True
    if moved:
        settle(score)
        for staff in score.staves:
            order_voices(staff)
    return moved


def _share(voice: list[Event], shift: int) -> list[Event]:
    """The voice with gaps for what stands on other staves. The notes themselves are not copied."""
    events = []
    under_beam = False
    for event in voice:
        is_beamable = bool(event.notes) and not event.grace
        under_beam &= bool(event.beams) or not is_beamable
        if event.staff_shift == shift:
            beams = event.beams * (under_beam or not is_beamable)
            events.append(replace(event, staff_shift=0, beams=beams))
            under_beam |= is_beamable
        elif not event.grace:
            events.append(
                Event(
                    event.onset, event.duration, event.value, event.dots, hidden=True, tuplets=event.tuplets
                )
            )
    return events if any(event.notes or not event.hidden for event in events) else []
