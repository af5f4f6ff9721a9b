"""Choose a leg's weights and decoding by the OMR-NED of whole pages: worn engravings of validation works.

python choose.py pages CORPUS SOURCES_FOLDER PAGES_FOLDER
python choose.py weights PAGES_FOLDER OUTPUT_FOLDER MODEL...
"""

import sys
from pathlib import Path

from rastrum.corpus.schema import Corpus
from rastrum.evaluation.paired import paired_change
from rastrum.evaluation.rendering import RenderParams, held_out_works, render_pages
from rastrum.evaluation.samples import file_samples
from rastrum.evaluation.trials import Candidate, Trial, first_of_the_best, run_trials
from rastrum.outputs import OutputFolder
from rastrum.params import Params, load_params
from rastrum.recognition.reading.decoding import DecodeParams


class ChooseParams(Params):
    pages: dict[str, int]  # by source
    wear: str
    decodings: list[DecodeParams]  # the first is kept unless another gains more than `tolerance`
    tolerance: float


def engrave_pages(params: ChooseParams, corpus: Path, sources: Path, output: Path) -> None:
    """A leg samples its scores, and may draw no validation work of a source."""
    drawn = {row["score_id"].split("/")[0] for row in Corpus(corpus).rows("validation", ["score_id"])}
    for source, count in params.pages.items():
        if source in drawn:
            works = held_out_works(corpus, sources / source, "validation")
            render_pages(works, output, count, RenderParams(wear=params.wear))


def choose_weights(params: ChooseParams, pages: Path, output: Path, *models: Path) -> None:
    """First the weights, of which the earlier win a tie, and then their decoding."""
    folder, samples, (usual, *decodings) = OutputFolder(output), file_samples(pages), params.decodings
    by_weights = run_trials([Candidate(model, usual) for model in models], samples)
    best = first_of_the_best(by_weights, 0)
    others = run_trials([Candidate(best.candidate.model, decoding) for decoding in decodings], samples)
    chosen = first_of_the_best([best, *others], params.tolerance)
    trials = {
        number: {"setting": setting(trial), "omr_ned": round(trial.omr_ned, 2)}
        for number, trial in enumerate(by_weights + others)
    }
    folder.write_json("choice.json", {"chosen": setting(chosen), "trials": trials})
    folder.write("recogniser.npz", best.candidate.model.read_bytes())
    print(
        f"From the first weights to the last: {paired_change(by_weights[0].distances, by_weights[-1].distances)}"
    )


def setting(trial: Trial) -> dict:
    model, decoding = trial.candidate
    return {"weights": str(model), "decoding": decoding.model_dump(exclude_defaults=True)}


if __name__ == "__main__":
    stage = {"pages": engrave_pages, "weights": choose_weights}[sys.argv[1]]
    stage(load_params(ChooseParams, Path("params.yaml"), "choose"), *map(Path, sys.argv[2:]))
