"""The training stage: shards and a tokenizer in, a checkpoint and its curves out."""

import hashlib
import json
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

import torch
from tqdm import tqdm

from rastrum.corpus.schema import Corpus
from rastrum.errors import RastrumError
from rastrum.imaging.scan_recipe import ScanRecipe, load_scan_recipe
from rastrum.recognition.model import devices
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.network import Network
from rastrum.recognition.training.batches import Batch, Pools, Position
from rastrum.recognition.training.curves import Curves, Point
from rastrum.recognition.training.learner import Learner
from rastrum.recognition.training.optimiser import learning_rate
from rastrum.recognition.training.settings import TrainParams
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams

CHECKPOINT = "model.pt"
CURVES = "curves"
_POINTS_IN_CURVE = 100


@dataclass
class _Run:
    """How far a run has come."""

    positions: list[list[int]]  # in the stream of batches, for each process
    step: int = 0
    seconds: float = 0
    pictures: int = 0
    points: list[Point] = field(default_factory=list)

    def progress(self, params: TrainParams) -> float:
        return min(
            1, max(self.step / (params.steps or math.inf), self.seconds / 60 / (params.minutes or math.inf))
        )


def train_recogniser(
    corpus: Path, output: Path, params: TrainParams | None = None, tokenizer: Path | None = None
) -> Path:
    """Train on the corpus's train split, and return the checkpoint, which is written in the folder `output`.

    Without `tokenizer` it is that of `start_from`, or else plain bytes. An interrupted run goes on when it
    is started again with the same data and parameters; any other run starts afresh.
    """
    params = params or TrainParams()
    shards = Corpus(corpus)
    network, vocabulary = _starting_point(params, tokenizer)
    recipe = load_scan_recipe(params.degradation) if params.degradation else None
    pools = Pools(shards.shards("train"), network.model, vocabulary, params)
    if not pools.systems:
        raise RastrumError(f"{corpus}: the train split is empty")
    output.mkdir(parents=True, exist_ok=True)

    device = devices.pick_device(params.device)
    with devices.joined_team(device) as team:
        fingerprint = _fingerprint(shards, vocabulary, recipe, params, team.size)
        resume = output / f"resume-{fingerprint}.pt"
        saved = Checkpoint.load(resume) if resume.exists() else None
        if saved:
            network.load_state_dict(saved.network.state_dict())
        learner = Learner(network, params, recipe, device, team)
        run = _Run([list(Position())] * team.size)
        if saved:
            learner.restore(saved.training["optimisers"])
            run = _Run(**saved.training["run"])
        if team.leads:
            size = sum(weight.numel() for weight in network.parameters())
            start = f"resuming at step {run.step}" if saved else "starting"
            tqdm.write(
                f"{size / 1e6:.1f}M parameters, {pools.systems} systems, {device}, {learner.dtype}: {start}"
            )

        validation = _validation_batches(shards, network, vocabulary, params) if team.leads else []
        curves = Curves(output / CURVES, run.points) if team.leads else None
        for _ in _steps(learner, pools, validation, run, params, team, curves):
            if team.leads:
                Checkpoint(network, vocabulary, {"run": asdict(run), "optimisers": learner.state()}).save(
                    resume
                )

        if team.leads:
            record = {
                "rastrum": version("rastrum"),
                "params": params.model_dump(mode="json"),
                "steps": run.step,
            }
            Checkpoint(network, vocabulary, record).save(output / CHECKPOINT)
            resume.unlink(missing_ok=True)
    return output / CHECKPOINT


def _steps(
    learner: Learner,
    pools: Pools,
    validation: list[Batch],
    run: _Run,
    params: TrainParams,
    team: devices.Team,
    curves: Curves | None,
) -> Iterator[None]:
    """Train to the end, pausing whenever `run` should be saved."""
    losses = []
    progress = run.progress(params)
    began, saved_at = time.monotonic() - run.seconds, run.seconds
    stream = pools.stream(Position(*run.positions[team.rank]), team.rank, team.size)
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    bar = tqdm(desc="Training", total=1, initial=progress, bar_format=layout, disable=not team.leads)
    with closing(stream), bar, _deferred_interrupt() as interrupted:
        while progress < 1:
            batch, position = next(stream)
            rate = learning_rate(progress, params)
            losses.append(learner.learn(batch, run.step, rate))
            run.step += 1
            run.pictures += len(batch.images) * team.size
            run.seconds, stop = team.highest([time.monotonic() - began, interrupted.is_set()])
            before, progress = progress, run.progress(params)

            save = stop or run.seconds - saved_at >= params.save_seconds
            validate = int(progress * params.validations) > int(before * params.validations)
            if save or validate or int(progress * _POINTS_IN_CURVE) > int(before * _POINTS_IN_CURVE):
                loss, ctc_loss = torch.stack(losses).mean(0).tolist()
                losses.clear()
                if not math.isfinite(loss + ctc_loss):
                    raise RastrumError(f"training diverged at step {run.step}: lower learning_rate")
                values = {"train/loss": loss, "train/ctc_loss": ctc_loss, "train/learning_rate": rate}
                values |= {"train/pictures": run.pictures, "train/minutes": run.seconds / 60}
                if validate and validation:
                    values |= learner.validate(validation)
                run.points.append((run.step, values))
                if curves:
                    curves.add(run.points[-1])
                bar.n = progress
                bar.set_postfix(step=run.step, loss=f"{loss:.3f}")
            if save and progress < 1:
                run.positions, saved_at = team.gather(position), run.seconds
                yield
                if stop:
                    raise RastrumError(f"interrupted at step {run.step}; the same command goes on from there")


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C and a polite kill set the event, so that the step in hand is finished and saved."""
    interrupted = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _starting_point(params: TrainParams, tokenizer: Path | None) -> tuple[Network, Tokenizer]:
    torch.manual_seed(params.seed)
    given = Tokenizer.load(tokenizer) if tokenizer else None
    if params.start_from is None:
        given = given or Tokenizer(TokenizerParams(scheme="bytes"))
        return Network(params.model, given.size, params.dropout), given

    start = Checkpoint.load(params.start_from)
    for name in sorted(params.model.model_fields_set):
        ours, theirs = getattr(params.model, name), getattr(start.network.model, name)
        if ours != theirs:
            raise RastrumError(f"{params.start_from}: its model.{name} is {theirs}, but {ours} was asked for")
    # Merges learnt from other music would give its tokens other meanings, so only the settings must agree.
    if given and given.params != start.tokenizer.params:
        raise RastrumError(
            f"{params.start_from}: its tokenizer has {start.tokenizer.params}, unlike {tokenizer}"
        )
    network = Network(start.network.model, start.tokenizer.size, params.dropout)
    network.load_state_dict(start.network.state_dict())
    return network, start.tokenizer


def _validation_batches(
    corpus: Corpus, network: Network, tokenizer: Tokenizer, params: TrainParams
) -> list[Batch]:
    fixed = {"pool_size": params.validation_systems, "seed": 0, "no_context_share": 0, "context_noise": 0}
    pools = Pools(corpus.shards("validation"), network.model, tokenizer, params.model_copy(update=fixed))
    return pools[0] if pools.systems and params.validations else []


def _fingerprint(
    corpus: Corpus, tokenizer: Tokenizer, recipe: ScanRecipe | None, params: TrainParams, size: int
) -> str:
    """Names all that decides a run's result, so that it never goes on from another run's state."""
    settings = params.model_dump(mode="json", exclude={"workers", "save_seconds", "compile", "device"})
    parts = [
        settings,
        corpus.manifest["files"],
        tokenizer.to_json(),
        recipe and recipe.model_dump(mode="json"),
        size,
    ]
    digest = hashlib.sha256(json.dumps(parts, sort_keys=True).encode())
    if params.start_from:
        digest.update(params.start_from.read_bytes())
    return digest.hexdigest()[:16]
