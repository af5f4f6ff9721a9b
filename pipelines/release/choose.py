"""Choose a leg's weights and decoding by the OMR-NED of whole pages: worn engravings of validation works.

python choose.py pages CORPUS SOURCES_FOLDER PAGES_FOLDER
python choose.py weights PAGES_FOLDER OUTPUT_FOLDER MODEL...
"""

import sys
from pathlib import Path

from rastrum.evaluation.rendering import RenderParams, held_out_works, render_pages
from rastrum.evaluation.tuning import first_of_the_best
from rastrum.evaluation.whole_pages import pictures_in, read_pages, score_pages
from rastrum.outputs import OutputFolder
from rastrum.params import Params, load_params
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.transcription.files import load_transcriber


class ChooseParams(Params):
    pages: dict[str, int]  # by source
    wear: str
    decodings: list[
        DecodeParams
    ]  # the first is the one that is kept unless another gains more than `tolerance`
    tolerance: float


def engrave_pages(params: ChooseParams, corpus: Path, sources: Path, output: Path) -> None:
    for source, count in params.pages.items():
        works = held_out_works(corpus, sources / source, "validation")
        render_pages(works, output, count, RenderParams(wear=params.wear))


def choose_weights(params: ChooseParams, pages: Path, output: Path, *models: Path) -> None:
    """First the weights, of which the earlier win a tie, and then their decoding."""
    folder, pictures = OutputFolder(output), pictures_in(pages)

    def trial(model: Path, number: int) -> dict:
        decoding, readings = params.decodings[number], output / f"readings/{models.index(model)}-{number}"
        list(read_pages(load_transcriber(model, params=decoding), pictures, readings))
        error = score_pages(pictures, readings, frozenset({"lyrics"})).metrics["omr_ned"]
        setting = {"weights": str(model), "decoding": decoding.model_dump(exclude_defaults=True)}
        return {"setting": setting, "omr_ned": round(error, 2)}

    by_weights = [trial(model, 0) for model in models]
    model = Path(first_of_the_best(by_weights, 0)["weights"])
    others = [trial(model, number) for number in range(1, len(params.decodings))]
    chosen = first_of_the_best([by_weights[models.index(model)], *others], params.tolerance)
    folder.write_json("choice.json", {"chosen": chosen, "trials": dict(enumerate(by_weights + others))})
    folder.write("recogniser.npz", model.read_bytes())


if __name__ == "__main__":
    stage = {"pages": engrave_pages, "weights": choose_weights}[sys.argv[1]]
    stage(load_params(ChooseParams, Path("params.yaml"), "choose"), *map(Path, sys.argv[2:]))
