"""The last stage: score the starting and the new recogniser on the same pages, and hand over the better."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, field_validator

from rastrum.corpus.schema import MANIFEST, Corpus, Split
from rastrum.errors import RastrumError
from rastrum.evaluation.omr_ned import Distance, edits_by_kind, pooled
from rastrum.evaluation.page_sets import corpus_pages, folder_pages, general_pages
from rastrum.evaluation.paired import Change, paired_change
from rastrum.evaluation.rendering import RenderParams
from rastrum.evaluation.report import Baseline, ReportExample, write_report
from rastrum.evaluation.samples import Sample
from rastrum.evaluation.trials import Candidate, PageOutcome, TrialParams, run_trials
from rastrum.outputs import OutputFolder
from rastrum.params import Params, load_params
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.recognition.reading.engines import standalone

MODEL = "recogniser.model"
GENERAL = "general"

Kind = Literal["engravings", "scans"]


class ChooseParams(TrialParams):
    before: Path | None = Path("shipped")  # the model to beat; with None the new one is only scored
    split: Split = "test"
    pages: PositiveInt | None = 100  # of each corpus at most
    # So many worn pages, or a folder of pictures beside their scores.
    general: NonNegativeInt | Path = Field(48, union_mode="left_to_right")
    styles: str = "varied"  # recipes of the general pages
    wear: str | None = "pages"
    # In points of OMR-NED.
    margin: NonNegativeFloat = 0.5  # a smaller gain on engravings says nothing about printed pages
    tolerance: NonNegativeFloat = 0.3  # the loss that any set may have
    trade: NonNegativeFloat = 0.25  # or on engravings this share of the gain, if that is more
    examples: NonNegativeInt = 6  # the most changed pages, which the report engraves

    @field_validator("before")
    @classmethod
    def _none_by_name(cls, before: Path | None) -> Path | None:
        return None if str(before) == "none" else before


class _Training(Params):
    """As much of params.yaml as says where training started."""

    model_config = ConfigDict(extra="ignore")
    train: dict[str, Any] | None = None


def load_choose_params(path: Path | None, **overrides: object) -> ChooseParams:
    """The `choose` section of params.yaml. Unless it names one, the model to beat is `train.start_from`."""
    params = load_params(ChooseParams, path, "choose", **overrides)
    start = (load_params(_Training, path).train or {}).get("start_from")
    if start and "before" not in params.model_fields_set:
        return params.model_copy(update={"before": Path(str(start))})
    return params


class PageSet(NamedTuple):
    kind: Kind
    pages: list[Sample]


class SetResult(NamedTuple):
    kind: Kind
    pages: list[Sample]
    after: Sequence[PageOutcome]
    before: Sequence[PageOutcome] | None = None
    change: Change | None = None

    @property
    def omr_ned(self) -> float:
        """That of the new model."""
        return pooled(page.distance for page in self.after)


class Verdict(NamedTuple):
    is_new: bool
    reason: str


@dataclass(frozen=True)
class Choice:
    model: Path  # the file that is handed over
    verdict: Verdict
    sets: dict[str, SetResult]

    def summary(self) -> str:
        """A line for each set of pages, and one for the verdict."""
        lines = [
            f"{name}, {len(own.pages)} pages: OMR-NED {own.change or format(own.omr_ned, '.2f')}"
            for name, own in self.sets.items()
        ]
        which = "new" if self.verdict.is_new else "starting"
        return "\n".join([*lines, f"{self.model} is the {which} model. {self.verdict.reason}"])


def choose_recogniser(
    model: Path,
    corpora: Sequence[Path],
    output: Path,
    params: ChooseParams | None = None,
    detector: Path | None = None,
    decoding: DecodeParams | None = None,
) -> Choice:
    """Compare `model`, with its `decoding`, and `params.before` on whole pages of `corpora` and on general ones.

    A folder of pictures beside their scores may stand for a corpus. `output` gets the better model as one file with
    its decoding inside, metrics.json, results.json and report.html.
    """
    params, folder = params or ChooseParams(), OutputFolder(output)
    with TemporaryDirectory() as scratch:
        files = [standalone(model, Path(scratch, "new"), decoding)]
        files += [standalone(params.before, Path(scratch, "starting"))] if params.before else []
        sets = _try_sets(files, _page_sets(corpora, params), detector, params)
        changes = {name: (own.kind, own.change) for name, own in sets.items() if own.change}
        verdict = judge(changes, params) if params.before else Verdict(True, "It was compared with no other.")
        choice = Choice(folder.write(MODEL, files[not verdict.is_new].read_bytes()), verdict, sets)
    metrics: dict[str, Any] = {"handed_over": "new" if verdict.is_new else "starting"}
    for name, own in sets.items():
        before = {"before": round(own.change.before, 2)} if own.change else {}
        metrics[name] = before | {"after": round(own.omr_ned, 2)}
    folder.write_json("metrics.json", metrics)
    folder.write_json("results.json", _details(choice))
    _report(folder, choice, params, model, decoding or DecodeParams())
    return choice


def judge(changes: Mapping[str, tuple[Kind, Change]], params: ChooseParams) -> Verdict:
    """Whether the new model is better: surely so on one set of pages, and at no real cost on any other."""
    gains = {
        name: -change.difference
        for name, (kind, change) in changes.items()
        if change.sure_gain > (params.margin if kind == "engravings" else 0)
    }
    if not gains:
        few = [name for name, (_, change) in changes.items() if not change.interval]
        return Verdict(
            False,
            f"The paired test shows no gain on scans, and none of over {params.margin:g} on engravings."
            + "".join(f" It needs six pages, and {name} has fewer." for name in few)
            + " There are no held-out pages of yours." * (changes.keys() <= {GENERAL}),
        )
    best = max(gains, key=gains.__getitem__)
    gain = f"The new one gains {gains[best]:.2f} on {best}"
    for name, (kind, change) in changes.items():
        allowed = max(params.tolerance, params.trade * gains[best] * (kind == "engravings"))
        if change.difference > allowed:
            return Verdict(
                False, f"{gain}, but loses {change.difference:.2f} on {name}, where {allowed:.2f} is allowed."
            )
    return Verdict(True, f"{gain}, and no set loses more than is allowed.")


def _page_sets(folders: Sequence[Path], params: ChooseParams) -> dict[str, PageSet]:
    """The sets that have pages, each under the name of its folder."""
    sets: dict[str, PageSet] = {}
    corpora = []
    for number, folder in enumerate(folders, 1):
        name = folder.resolve().name
        name += f"-{number}" * (name in (*sets, GENERAL, "handed_over"))
        if (folder / MANIFEST).exists():
            corpora.append(corpus := Corpus(folder))
            kind: Kind = "scans" if corpus.manifest.get("paired") else "engravings"
            sets[name] = PageSet(kind, corpus_pages(corpus, params.split, params.pages))
        else:
            sets[name] = PageSet("scans", folder_pages(folder))
    if isinstance(params.general, Path):
        sets[GENERAL] = PageSet("scans", folder_pages(params.general))
    elif params.general:
        worn = RenderParams(styles=params.styles, wear=params.wear)
        sets[GENERAL] = PageSet("engravings", general_pages(params.general, worn, corpora))
    if not any(own.pages for own in sets.values()):
        raise RastrumError(f"{folders[0]}: the {params.split} split is empty; add scores, or raise its share")
    return {name: own for name, own in sets.items() if own.pages}


def _try_sets(
    models: list[Path], sets: dict[str, PageSet], detector: Path | None, params: ChooseParams
) -> dict[str, SetResult]:
    pages = [page for own in sets.values() for page in own.pages]
    trials = run_trials([Candidate(model) for model in models], pages, detector, params)
    results, start = {}, 0
    for name, (kind, own) in sets.items():
        after, *others = (trial._replace(pages=trial.pages[start : start + len(own)]) for trial in trials)
        results[name] = SetResult(kind, own, after.pages)
        for before in others:
            change = paired_change(before.distances, after.distances)
            results[name] = SetResult(kind, own, after.pages, before.pages, change)
        start += len(own)
    return results


def _details(choice: Choice) -> dict[str, Any]:
    def counts(distance: Distance) -> dict[str, Any]:
        return {"omr_ned": distance.ned} | {k: v for k, v in vars(distance).items() if "places" not in k}

    return choice.verdict._asdict() | {
        "sets": {
            name: {
                "kind": own.kind,
                "change": own.change and asdict(own.change),
                "pages": [
                    {
                        "name": page.name,
                        "before": counts(own.before[number].distance) if own.before else None,
                        "after": counts(own.after[number].distance),
                    }
                    for number, page in enumerate(own.pages)
                ],
            }
            for name, own in choice.sets.items()
        }
    }


def _report(
    folder: OutputFolder, choice: Choice, params: ChooseParams, model: Path, decoding: DecodeParams
) -> None:
    rows = [
        ReportExample(
            f"{name}: {page.name}",
            after.distance,
            page.picture,
            page.score,
            after.musicxml,
            baseline=Baseline(own.before[number].distance, own.before[number].musicxml)
            if own.before
            else None,
        )
        for name, own in choice.sets.items()
        for number, (page, after) in enumerate(zip(own.pages, own.after, strict=True))
    ]
    rows.sort(key=lambda row: -abs(row.added_edits))
    write_report(
        folder,
        "choice.html",
        [row.distance for row in rows],
        [row for row in rows if row.added_edits][: params.examples],
        title="Before and after" if params.before else "Whole pages",
        choice=choice,
        params=params,
        model=model.name,
        decoding=decoding.model_dump(exclude_unset=True),
        rows=rows,
        kinds_before=edits_by_kind([row.baseline.distance for row in rows if row.baseline]),
    )
