"""Whole pages with their truths, on which recognisers are compared: a corpus's own, and some for general use."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, cycle, islice, zip_longest
from pathlib import Path, PurePosixPath

import numpy as np

from rastrum.corpus.records import Origin
from rastrum.corpus.schema import Corpus, Row
from rastrum.corpus.sources.starter import music21_corpus
from rastrum.digests import digest, uniform
from rastrum.engraving.drawing import EngravingError, Job
from rastrum.engraving.engraver import engrave
from rastrum.engraving.recipes import load_recipes
from rastrum.engraving.variations.editing import edit_for_print
from rastrum.errors import RastrumError
from rastrum.evaluation.rendering import RenderParams, music_on, rendered
from rastrum.evaluation.samples import Sample, ScoreFile, file_samples
from rastrum.imaging.crops import cut
from rastrum.imaging.png import decode_grey, encode_png
from rastrum.imaging.recipe_files import seeded
from rastrum.notation.files import read_scores
from rastrum.notation.labels import read_systems
from rastrum.notation.model import Score
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.notation.slicing import copied, excerpt

PageKey = tuple[str, int, int]  # score_id, variant and page

_KEY = ["score_id", "variant", "page"]
_GAP = 3  # staff spaces between stacked systems

# Works in music21's corpus that are in none of the shipped recogniser's sources, with their shares of the pages.
# Keyboard music has most, since a fine-tune forgets it first.
_GENERAL_WORKS = {
    "schumann_clara/opus17/movement3.xml": 4,
    "beach/prayer_of_a_tired_child.musicxml": 2,
    "beethoven/opus74.mxl": 2,
    "cpebach/h186.mxl": 2,
    "weber/concertino_clarinet.mxl": 3,
    "schumann_clara/polonaise_op1n1.mxl": 1,
    "schumann_clara/polonaise_op1n3.mxl": 1,
    "handel/rinaldo/Lascia_chio_pianga.mxl": 1,
    "verdi/laDonnaEMobile.mxl": 1,
    "monteverdi/madrigal.5.3.mxl": 1,
    "leadSheet/berlinAlexandersRagtime.mxl": 1,
}
_PAGE_NOTES = 400


def corpus_pages(
    corpus: Corpus, split: str, most_pages: int | None = None, most_systems: int | None = None
) -> list[Sample]:
    """A fixed sample of the pages of `split`, from as many works as can be, each with its systems' joined labels.

    A page that the corpus does not keep whole, as one of scans, is stacked from the pictures of its systems.
    """
    sizes: dict[PageKey, int] = defaultdict(int)
    works: dict[str, set[PageKey]] = defaultdict(set)
    for row in corpus.rows(split, [*_KEY, "work_id"]):
        sizes[_key(row)] += 1
        works[row["work_id"] or row["score_id"]].add(_key(row))
    kept = corpus.pages(split, [*_KEY, "systems"])
    whole = {_key(row) for row in kept if len(row["systems"]) == sizes.get(_key(row))}
    turns = zip_longest(
        *(
            sorted(works[work], key=lambda key: (key not in whole, uniform(*key)))
            for work in sorted(works, key=uniform)
        )
    )
    order = [key for key in chain.from_iterable(turns) if key][:most_pages]
    before = accumulate((sizes[key] for key in order), initial=0)
    systems: dict[PageKey, list[Row]] = {
        key: [] for key, count in zip(order, before, strict=False) if not most_systems or count < most_systems
    }
    for row in corpus.rows(split, [*_KEY, "abc", "image", "staff_space"]):
        systems.get(_key(row), []).append(row)
    wanted = whole & systems.keys()
    rows = corpus.pages(split, [*_KEY, "image"])
    pictures = {_key(row): row["image"]["bytes"] for row in rows if _key(row) in wanted}
    return [
        _sample(
            _page_name(key),
            read_systems([row["abc"] for row in own]).score,
            pictures.get(key) or _stacked(own),
        )
        for key, own in sorted(systems.items())
    ]


def folder_pages(folder: Path) -> list[Sample]:
    """The pictures in `folder` that lie beside their scores."""
    if not (pages := [sample for sample in file_samples(folder) if sample.picture]):
        raise RastrumError(
            f"{folder}: neither a finished corpus, nor pictures beside scores of the same names"
        )
    return pages


def general_pages(count: int, params: RenderParams, trained_on: Sequence[Corpus] = ()) -> list[Sample]:
    """About `count` pages of music from music21's corpus, each a passage in a style of its own.

    Works in the train splits of `trained_on` are left out.
    """
    styles = load_recipes(params.styles, "plain").styles
    scores = dict(_unseen_works(trained_on))
    if not scores:
        raise RastrumError(
            "all the works of the general pages were trained on; name a folder in choose.general"
        )
    shares = ([name] * _GENERAL_WORKS[name] for name in scores)
    names = list(islice(cycle(filter(None, chain.from_iterable(zip_longest(*shares)))), count))
    jobs = []
    for number, name in enumerate(names):
        random = seeded(params.seed, name, names[:number].count(name))
        jobs.append(Job(_passage(scores[name], random.random()), styles.draw(random)))
    samples = []
    for number, (name, job, pages) in enumerate(zip(names, jobs, engrave(jobs), strict=True), 1):
        with suppress(EngravingError):
            for page in islice((page for page in pages if page.systems), 1):
                worn = rendered(page, 1, params)
                title = f"{number}: {PurePosixPath(name).with_suffix('')}"
                samples.append(_sample(title, music_on(job.score, [worn]), encode_png(worn.image)))
    return samples


def _key(row: Row) -> PageKey:
    return row["score_id"], row["variant"], row["page"] or 0


def _page_name(key: PageKey) -> str:
    score_id, variant, page = key
    return score_id + f", variant {variant}" * bool(variant) + f", page {page + 1}"


def _sample(name: str, truth: Score, png: bytes) -> Sample:
    return Sample(name, write_musicxml(truth), ScoreFile("page.png", png))


def _stacked(systems: Sequence[Row]) -> bytes:
    images = [decode_grey(row["image"]["bytes"], f"a picture of {row['score_id']}") for row in systems]
    width, gap = max(image.shape[1] for image in images), _GAP * systems[0]["staff_space"]
    return encode_png(np.vstack([cut(image, (0, 0, width, len(image) + gap)) for image in images]))


def _unseen_works(corpora: Sequence[Corpus]) -> Iterator[tuple[str, Score]]:
    """A work counts as seen by its file's name, or by the title, number or music that names a corpus's work."""
    from rastrum.corpus.ingest import catalogue_entry

    rows = chain.from_iterable(corpus.rows("train", ["source", "work_id"]) for corpus in corpora)
    seen = {name for row in rows for name in (row["work_id"], *_endings(row["source"] or ""))}
    for name in _GENERAL_WORKS:
        if name not in seen:
            score = read_scores(music21_corpus() / name)[0]
            if seen.isdisjoint(map(digest, catalogue_entry(Origin(f"music21/{name}"), score).keys)):
                edit_for_print(score)
                yield name, score


def _endings(source: str) -> list[str]:
    parts = source.split("/")
    return ["/".join(parts[-length:]) for length in (2, 3)]


def _passage(score: Score, place: float) -> Score:
    """About a page of `score`. `place` runs from 0 for its first such passage to 1 for its last."""
    columns = zip(*(staff.measures for staff in score.staves), strict=True)
    notes = [sum(len(event.notes) for measure in column for event in measure.events()) for column in columns]
    ends = np.cumsum(notes)
    skipped = place * max(0, ends[-1] - _PAGE_NOTES)
    first, last = np.searchsorted(ends, [skipped, skipped + _PAGE_NOTES]).tolist()
    passage = copied(excerpt(score, range(first, min(last + 1, len(notes)))))
    passage.breaks = set()
    return passage
