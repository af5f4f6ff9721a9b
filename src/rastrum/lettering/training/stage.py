"""From a corpus and the installed typefaces to a line reader."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

import cv2
import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import ctc_loss
from tqdm import tqdm

from rastrum.corpus.schema import Corpus
from rastrum.engraving.recipes import load_recipes
from rastrum.errors import RastrumError
from rastrum.imaging.crops import STAFF_SPACE
from rastrum.imaging.degradation import degrade
from rastrum.imaging.scan_recipe import ScanRecipe, load_scan_recipe
from rastrum.lettering.reader import SHIPPED
from rastrum.lettering.text_lines import HEIGHT
from rastrum.lettering.training.drawn import Signwriter
from rastrum.lettering.training.engraved import Harvest, TextSample, harvest
from rastrum.lettering.training.network import ALPHABET, LineNetwork, load_network, save_network
from rastrum.outputs import check_writable
from rastrum.params import Params, or_shipped
from rastrum.recognition.model.devices import autocast, pick_dtype
from rastrum.recognition.training.optimiser import Muon

# Of the lines that are cut from the corpus, for each line that is drawn.
_SHARES = {"harmony": 0.2, "text": 0.04, "lyric": 0.05, "number": 0.02, "": 0.15}
_WIDTHS = (32, 48, 64, 96, 128, 160, 192, 256, 320)
_COLUMNS = 4608  # of a batch's lines together
_DRAWN = 2000  # lines at a time
_CPU = torch.device("cpu")
_DECAY_SHARE = 0.7
_WARM_UP = 60  # steps


class LetteringParams(Params):
    start_from: Path | None = None  # a reader to go on from
    steps: int = Field(14_000, ge=1)
    minutes: float = Field(60, gt=0)  # it ends sooner where they do not suffice for the steps
    systems: int = Field(4000, ge=1)  # to cut lines from
    learning_rate: float = Field(0.006, gt=0)
    # One that is named twice is drawn twice as often.
    typefaces: tuple[str, ...] = (
        *["Old Standard TT", "CMU Serif", "FreeSerif", "Liberation Serif"] * 2,
        *["Baskervald ADF Std", "EB Garamond", "DejaVu Serif", "Linux Libertine O", "Century Catalogue"],
        *["GFS Didot", "Goudy Bookletter 1911", "CMU Concrete", "CMU Classical Serif", "Linux Biolinum O"],
        *["Liberation Sans Narrow", "CMU Sans Serif", "C059", "URW Gothic"],
        *["Liberation Sans", "FreeSans", "DejaVu Sans"] * 5,
    )
    pens: tuple[str, ...] = ("Comic Neue", "DkgHandwriting", "Dancing Script", "Kaushan Script", "Breip")
    variations: str = "varied"  # for its vocabulary
    degradation: str = "strips"
    seed: int = 0


def train_reader(corpus: Path, output: Path, params: LetteringParams) -> float:
    """Write the reader to the file `output`. Gives the last steps' loss, in nats a line."""
    random = Random(params.seed)
    torch.manual_seed(params.seed)
    vocabulary = load_recipes("plain", params.variations).variations.vocabulary
    if not vocabulary:
        raise RastrumError(f"{params.variations}: these variations have no vocabulary")
    wear = load_scan_recipe(params.degradation)
    check_writable(output)
    network, terms = (
        load_network(or_shipped(params.start_from, SHIPPED)) if params.start_from else (LineNetwork(), [])
    )
    found = harvest(Corpus(corpus), params.systems, random)
    writer = Signwriter(found, vocabulary, params.typefaces, params.pens, random)
    loss = _fit(network, _batches(found, writer, wear, random), params)
    save_network(network, sorted({*terms, *found.terms()}), output)
    return loss


def _fit(network: LineNetwork, batches: Iterator[tuple[Tensor, list[str]]], params: LetteringParams) -> float:
    dtype = pick_dtype(_CPU)
    hidden = {weight for name, weight in network.named_parameters() if name.endswith("matrix")}
    optimisers = [
        Muon([weight for weight in network.parameters() if weight in hidden], 0.05, dtype),
        torch.optim.AdamW([weight for weight in network.parameters() if weight not in hidden], fused=True),
    ]
    recent, start = 0.0, time.monotonic()
    progress = tqdm(batches, "Training", params.steps, unit=" steps")
    for step, (pictures, texts) in enumerate(progress):
        left = 1 - max(step / params.steps, (time.monotonic() - start) / 60 / params.minutes)
        if left <= 0:
            break
        with autocast(_CPU, dtype):
            log_probs = network(1 - pictures[:, None] / 255).transpose(0, 1)
        letters = torch.tensor([ALPHABET.index(letter) for letter in "".join(texts)], dtype=torch.long)
        frames, lengths = torch.full([len(texts)], len(log_probs)), torch.tensor(list(map(len, texts)))
        losses = ctc_loss(log_probs, letters, frames, lengths, reduction="none", zero_infinity=True)
        torch.autograd.backward(losses.sum() / _COLUMNS * STAFF_SPACE)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        rate = params.learning_rate * min(1, (step + 1) / _WARM_UP, left / _DECAY_SHARE)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
        recent += (losses.mean().item() - recent) / min(step + 1, 100)
        progress.set_postfix(loss=f"{recent:.2f}", refresh=False)
    return recent


def _batches(
    found: Harvest, writer: Signwriter, wear: ScanRecipe, random: Random
) -> Iterator[tuple[Tensor, list[str]]]:
    """Lines of nearly one width. Many batches are worn together, which is faster."""
    waiting: dict[int, list[TextSample]] = defaultdict(list)
    while True:
        samples = [writer.sample() for _ in range(_DRAWN // 2)]
        samples += [_stretched(sample, random) for sample in samples]  # cheaper than drawing more
        for kind, share in _SHARES.items():
            cut_out = (
                random.choices(found.samples[kind], k=round(share * _DRAWN)) if found.samples[kind] else []
            )
            samples += (_stretched(sample, random) for sample in cut_out)
        random.shuffle(samples)
        for sample in samples:
            if fitting := [width for width in _WIDTHS if width >= sample.picture.shape[1]]:
                waiting[fitting[0]].append(sample)
        batches: list[tuple[Tensor, list[str]]] = []
        for width, lines in waiting.items():
            size = _COLUMNS // width
            ready = [lines.pop() for _ in range(len(lines) // size * size)]
            pictures = np.full((len(ready), HEIGHT, width), 255, np.uint8)
            for picture, (own, _) in zip(pictures, ready, strict=True):
                left = random.randint(0, width - own.shape[1])
                picture[:, left : left + own.shape[1]] = own
            images = torch.from_numpy(pictures)
            if ready:
                images[::2] = degrade(images[::2], STAFF_SPACE, wear, random.getrandbits(32)).images
            batches += (
                (images[start : start + size], [line.text for line in ready[start : start + size]])
                for start in range(0, len(ready), size)
            )
        random.shuffle(batches)
        yield from batches


def _stretched(sample: TextSample, random: Random) -> TextSample:
    width = sample.picture.shape[1]
    breadth, slant, zoom = random.uniform(0.85, 1.2), random.uniform(-0.08, 0.08), random.uniform(0.88, 1.05)
    shift = (1 - zoom) * HEIGHT / 2 + random.uniform(-1, 1)
    change = np.array([[breadth, slant, -slant * HEIGHT / 2], [0, zoom, shift]])
    size = round(width * breadth), HEIGHT
    picture = cv2.warpAffine(sample.picture, change, size, flags=cv2.INTER_CUBIC, borderValue=(255,))
    return TextSample(np.asarray(picture, np.uint8), sample.text)
