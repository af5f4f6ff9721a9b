"""An endless stream of batches from Parquet shards, in bounded memory, that can be entered at any point.

The stream is a series of pools. A pool is some systems from all over the corpus, sorted by size, cut into
batches and shuffled. It depends only on its number and the seed, so workers may make pools in any order.
"""

import itertools
import signal
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from rastrum.errors import RastrumError
from rastrum.imaging.crops import WHITE
from rastrum.imaging.degradation import degrade
from rastrum.imaging.scan_recipe import ScanRecipe
from rastrum.recognition.model.base import Anchors
from rastrum.recognition.model.context import Places, prompt
from rastrum.recognition.model.network_params import NetworkParams
from rastrum.recognition.training.examples import Example, list_slices, read_examples
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.attributes import ATTRIBUTES
from rastrum.tokenization.tokenizer import EOS, NEWLINE, PAD, Tokenizer

_LENGTH_STEP = 16
_LARGE_BATCH = 64


class Batch(NamedTuple):
    images: Tensor  # bytes [B, height, width]
    tokens: Tensor  # [B, T]: prompt and label, padded on the right
    places: Tensor  # [B, T]
    targets: Tensor  # [B, T]: the next token, or PAD where there is nothing to learn
    first_voices: Tensor  # [B, longest], padded
    widths: Tensor  # [B]: of each picture before it was padded to the batch's
    kinds: Tensor  # [B, T]: of the symbol that each target stands for
    points: Tensor  # [B, T, 2]
    attributes: Tensor  # [B, T, attributes]
    letters: Tensor  # [B, T]: whether a target spells words
    placed: Tensor  # [B]: whether points and attributes are known
    first_voice_lengths: list[int]  # the CTC loss reads these on the CPU

    @property
    def anchors(self) -> Anchors:
        return Anchors(self.kinds, self.points, self.targets == NEWLINE, self.placed)

    def to(self, device: torch.device) -> "Batch":
        if device.type == "cpu":
            return self
        return Batch._make(
            part.pin_memory().to(device, non_blocking=True) if isinstance(part, Tensor) else part
            for part in self
        )

    def degraded(
        self, staff_space: float, recipe: ScanRecipe, seed: int, looks: int | None = None
    ) -> "Batch":
        images, points, _ = degrade(self.images, staff_space, recipe, seed, self.points, looks=looks)
        assert points is not None
        # Reading pads with white, whatever the tone of the paper.
        padding = torch.arange(images.shape[2], device=images.device) >= self.widths[:, None, None]
        return self._replace(images=images.masked_fill(padding, WHITE), points=points)


class Position(NamedTuple):
    """A place in the stream of batches."""

    pool: int = 0
    batch: int = 0
    batches: int = 1  # in that pool


class Pools(Dataset[list[Batch]]):
    """The shuffled batches of each pool, by its number."""

    def __init__(
        self,
        shards: Sequence[Path],
        model: NetworkParams,
        tokenizer: Tokenizer,
        params: TrainParams,
        recipe: ScanRecipe | None = None,
    ) -> None:
        """With a `recipe`, batches come degraded: where a CPU trains, that is work for its other cores."""
        self._model, self._tokenizer, self._params, self._recipe = model, tokenizer, params, recipe
        self._places = Places(model, tokenizer)
        self._slices = list_slices(shards)
        self.systems = sum(len(piece.rows) for piece in self._slices)
        self._in_epoch = min(len(self._slices), max(1, self.systems // params.pool_size))

    def __getitem__(self, number: int) -> list[Batch]:
        params = self._params
        epoch, pool = divmod(number, self._in_epoch)
        order = np.random.default_rng([params.seed, 0, epoch]).permutation(len(self._slices))
        random = np.random.default_rng([params.seed, 1, number])
        examples = [
            self._with_imperfect_context(example, random)
            for index in order[pool :: self._in_epoch]
            for example in read_examples(self._slices[index], self._model, self._tokenizer)
        ]
        examples = [example for example in examples if self._is_kept(example, random)] or examples
        # Lengths are blurred, or a step of one batch would be all rests or all headings.
        blur = 0.3 if params.batches_per_step == 1 else 0
        # Forced alignment costs as much for one scan as for a batch of them, so scans stand together.
        examples.sort(key=lambda own: (own.placed, own.picture.shape, own.length * random.lognormal(0, blur)))
        limit = self._model.target_tokens
        # A tower is told how its tiles lie, so pictures of two shapes cannot share a batch.
        kinds = itertools.groupby(examples, lambda example: self._model.tower and example.picture.shape)
        groups = (group for _, alike in kinds for group in _groups(list(alike), params))
        batches = [collate(_filled(group, params), limit, self._places) for group in groups]
        if recipe := self._recipe:
            space = self._model.staff_space
            batches = [batch.degraded(space, recipe, int(random.integers(2**32))) for batch in batches]
        return [batches[index] for index in random.permutation(len(batches))]

    def stream(self, start: Position, rank: int = 0, ranks: int = 1) -> Generator[tuple[Batch, Position]]:
        """Batches from `start` on, each with the position after it. Each rank has pools of its own."""
        numbers = itertools.count(start.pool * ranks + rank, ranks)
        pools = self._from_workers(numbers) if self._params.workers else map(self.__getitem__, numbers)
        first, empty = start.batch, 0
        for number, pool in enumerate(pools, start.pool):
            empty = 0 if pool else empty + 1
            if empty > 2 * self._in_epoch:
                raise RastrumError(f"{self._slices[0].shard.parent}: no system has a label to learn from")
            for index in range(first, len(pool)):
                yield pool[index], Position(number, index + 1, len(pool))
            first = 0

    def _from_workers(self, numbers: Iterator[int]) -> Iterator[list[Batch]]:
        """Pools made by workers, sent as files: shared tensors would use up descriptors and Docker's memory."""
        with TemporaryDirectory(prefix="rastrum-pools-") as folder:
            loader = DataLoader(
                self,
                batch_size=None,
                sampler=numbers,
                num_workers=self._params.workers,
                collate_fn=partial(_saved, folder),
                prefetch_factor=1,
                worker_init_fn=_start_worker,
                multiprocessing_context="spawn",  # forking beside threads can deadlock
                generator=torch.Generator(),
            )
            for path in loader:
                pool = torch.load(path, mmap=True, weights_only=True)
                path.unlink()
                yield list(map(Batch._make, pool))

    def epochs(self, position: Position, ranks: int) -> float:
        """How often the corpus has been gone through, by all ranks together."""
        return (position.pool + position.batch / position.batches) * ranks / self._in_epoch

    def _is_kept(self, example: Example, random: np.random.Generator) -> bool:
        """Thin out short labels: a staff of rests costs nearly as much as a busy one, and teaches little."""
        return len(example.label) >= self._params.thin_below * random.random()

    def _with_imperfect_context(self, example: Example, random: np.random.Generator) -> Example:
        """Drop or corrupt the context: reading may start anywhere, and goes on from its own mistakes."""
        context = np.array(example.context, np.int64)
        if random.random() < self._params.no_context_share:
            context = context[:0]
        wrong = random.random(len(context)) < self._params.context_noise
        context = np.where(wrong, random.permutation(context), context)
        return replace(example, context=context.tolist())


def _saved(folder: str, pool: Any) -> Path:
    path = Path(folder, uuid4().hex)
    torch.save(list(map(tuple, pool)), path)
    return path


def _start_worker(_worker: int) -> None:
    cv2.setNumThreads(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the loop needs its batches until it has saved


def _groups(examples: Sequence[Example], params: TrainParams) -> Iterator[list[Example]]:
    # Even sizes: a last batch of one picture would be a whole step of noise.
    count = -(-len(examples) // params.batch_size)
    for part in range(count):
        group: list[Example] = []
        height = width = 0
        for example in examples[part * len(examples) // count : (part + 1) * len(examples) // count]:
            height, width = max(height, example.picture.shape[0]), max(width, example.picture.shape[1])
            if group and (len(group) + 1) * height * width > params.batch_megapixels * 1e6:
                yield group
                group, (height, width) = [], example.picture.shape
            group.append(example)
        yield group


def _filled(group: list[Example], params: TrainParams) -> list[Example]:
    """Fill a large batch to one of four sizes with repeats, since a GPU plans anew for each shape."""
    step = params.batch_size // 4 if params.batch_size >= _LARGE_BATCH else 1
    size = min(params.batch_size, len(group) + -len(group) % step)
    if size * np.max([example.picture.shape for example in group], 0).prod() > params.batch_megapixels * 1e6:
        return group
    return list(itertools.islice(itertools.cycle(group), size))


def collate(examples: Sequence[Example], target_tokens: int, places: Places) -> Batch:
    """Pad examples into a batch. A label past `target_tokens` is cut on the right, and so has no EOS to learn."""
    prompts = [prompt(example.context) for example in examples]
    labels = [[*example.label, EOS][:target_tokens] for example in examples]
    length = max(len(before) + len(label) - 1 for before, label in zip(prompts, labels, strict=True))
    height, width = np.max([example.picture.shape for example in examples], axis=0)
    lengths = [len(example.first_voice) for example in examples]

    images = np.full((len(examples), height, width), WHITE, np.uint8)
    tokens = np.full((len(examples), length + -length % _LENGTH_STEP), PAD, np.int64)
    targets = tokens.copy()
    first_voices = np.full((len(examples), max(1, *lengths)), PAD, np.int64)
    kinds, points = np.zeros(tokens.shape, np.uint8), np.zeros((*tokens.shape, 2), np.float32)
    attributes = np.zeros((*tokens.shape, len(ATTRIBUTES)), np.uint8)
    letters = np.zeros(tokens.shape, bool)
    for row, (example, before, label) in enumerate(zip(examples, prompts, labels, strict=True)):
        images[row, : example.picture.shape[0], : example.picture.shape[1]] = example.picture
        end = len(before) + len(label) - 1
        tokens[row, :end] = before + label[:-1]
        targets[row, end - len(label) : end] = label
        first_voices[row, : lengths[row]] = example.first_voice
        tables: list[NDArray[Any]] = [kinds, points, attributes, letters]
        own_tables: Sequence[NDArray[Any]] = example.symbols[:4] if example.symbols else ()
        for table, own in zip(tables, own_tables, strict=False):
            table[row, end - len(label) :][: min(len(own), len(label))] = own[: len(label)]
    placed = np.array([example.placed for example in examples])
    widths = np.array([example.picture.shape[1] for example in examples])
    arrays = images, tokens, places.of(tokens.tolist()), targets, first_voices, widths
    return Batch._make(
        [*map(torch.from_numpy, (*arrays, kinds, points, attributes, letters, placed)), lengths]
    )
