"""Each note's beams, level by level, from the model's count of the beams between neighbours."""

from rastrum.notation.durations import FLAGS
from rastrum.notation.model import Event, Staff


def beam_levels(staff: Staff) -> dict[int, list[str]]:
    """By `id` of each beamed event: begin, continue, end, forward hook or backward hook, for each of its flags."""
    levels = {}
    for slot in range(max((len(measure.voices) for measure in staff.measures), default=0)):
        notes = [e for m in staff.measures if slot < len(m.voices) for e in m.voices[slot] if e.notes]
        for run in ([event for event in notes if event.grace], [event for event in notes if not event.grace]):
            for event, following in zip(run, [*run[1:], None], strict=False):
                onward = following.beams if following else 0
                if event.beams or onward:
                    levels[id(event)] = _levels(event, onward)
    return levels


def _levels(event: Event, onward: int) -> list[str]:
    back = event.beams
    # A stub points into the beat that its note belongs to.
    forward = not back or (
        onward and (onward > back or (onward == back and event.onset % (2 * event.value) == 0))
    )
    hook = "forward hook" if forward else "backward hook"
    return [
        ("continue" if level < onward else "end") if level < back else "begin" if level < onward else hook
        for level in range(FLAGS[event.value])
    ]
