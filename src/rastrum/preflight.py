"""Checks, in minutes, what the stages after a long build will need."""

from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import torch

from rastrum.corpus.build_params import BuildParams
from rastrum.engraving.engraver import versions
from rastrum.engraving.recipes import load_recipes
from rastrum.errors import RastrumError
from rastrum.evaluation.choosing import load_choose_params
from rastrum.evaluation.tuning import TuneParams
from rastrum.extras import requirements
from rastrum.imaging.scan_recipe import load_scan_recipe
from rastrum.layout.training.settings import DetectorParams
from rastrum.layout.training.yolo import load_network
from rastrum.params import load_params
from rastrum.recognition.model import devices
from rastrum.recognition.model.papers.legato import Legato
from rastrum.recognition.training.stage import starting_point
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.tokenizer import TokenizerParams


def check_pipeline(path: Path) -> Iterator[str]:
    """Say what the pipeline with the parameters in `path` will use, or raise the error that it would end in."""
    build, detector, train = (
        load_params(BuildParams, path, "build"),
        load_params(DetectorParams, path, "detector"),
        load_params(TrainParams, path, "train"),
    )
    load_params(TokenizerParams, path, "tokenizer")
    load_params(TuneParams, path, "tune")
    load_choose_params(path)
    _check_extras("corpus", "evaluate", "train", "detector", *["tower"] * bool(train.model.tower))

    for styles in {build.styles, *(source.styles or build.styles for source in build.sources.values())}:
        load_recipes(styles, build.variations)
    for degradation in filter(None, [detector.degradation, train.degradation]):
        load_scan_recipe(degradation)
    yield f"Engravers: {', '.join(map(' '.join, versions().items()))}"

    load_network(detector.start)
    yield f"Detector: starts from {detector.start}"

    device = devices.pick_device(train.device)
    network, _ = starting_point(train.model_copy(update={"new_vocabulary": False}), None)
    yield f"Recogniser: {network.model.architecture}, trained on {device}"
    if isinstance(network, Legato):
        tile, tiles = network.model.tile, network.model.max_tiles
        paper = torch.full((1, tile, tile * tiles), 255, dtype=torch.uint8, device=device)
        with devices.autocast(device, devices.pick_dtype(device, train.precision)):
            features = network.tower.features(paper)
        if features.shape[-1] != network.tower.width or not features.isfinite().all():
            raise RastrumError(
                f"{network.model.tower}: cannot be used as model.tower: its features are faulty"
            )
        yield f"Tower: {network.model.tower} gives {features[..., 0].numel():,} features for {tiles} tiles"


def _check_extras(*extras: str) -> None:
    """Some libraries are imported only hours later, so the list of installed ones is asked."""
    if names := sorted(
        {name for name, extra in requirements() if extra in extras and not _is_installed(name)}
    ):
        raise RastrumError(
            f"this pipeline needs {', '.join(names)}: install Rastrum again, as rastrum[{','.join(extras)}]"
        )


def _is_installed(name: str) -> bool:
    try:
        distribution(name)
    except PackageNotFoundError:
        return False
    return True
