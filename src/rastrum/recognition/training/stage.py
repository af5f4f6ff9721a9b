"""The training stage: shards and a tokenizer in, a checkpoint and its curves out."""

import logging
import math
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from rastrum.corpus.schema import Corpus, training_corpora
from rastrum.digests import digest, file_checksum
from rastrum.errors import RastrumError
from rastrum.imaging.scan_recipe import ScanRecipe, load_scan_recipe
from rastrum.outputs import OutputFolder
from rastrum.recognition.model import devices
from rastrum.recognition.model.anchor_tokens import fit_table
from rastrum.recognition.model.base import TOKEN_TABLES, BaseNetwork
from rastrum.recognition.model.checkpoint import Checkpoint, make_network
from rastrum.recognition.model.exported import SHIPPED
from rastrum.recognition.model.network_params import COLUMN_WIDTH, NetworkParams
from rastrum.recognition.training.batches import Batch, Pools, Position
from rastrum.recognition.training.examples import list_slices
from rastrum.recognition.training.monitoring import Curves
from rastrum.recognition.training.train_params import SPEED_KEYS, TrainParams, without_folders
from rastrum.recognition.training.trainer import Trainer, TrainingRun, batches_in_hand, train_to_end
from rastrum.tokenization.tokenizer import Tokenizer, TokenizerParams

CHECKPOINT = "model.pt"
PREVIOUS = "previous.pt"  # the checkpoint that a run started from, where its results replace that
CURVES = "curves"
KEPT = "checkpoints"

_SCHEME_FOR_SYMBOLS = "heights"
# Keys of `model` in which a run may differ from its start. The layers for symbols can be added, or left out.
_FREE_KEYS = {"symbols", "context_tokens", "target_tokens"}

_log = logging.getLogger(__name__)


def train_recogniser(
    corpus: Path | Sequence[Path],
    output: Path,
    params: TrainParams | None = None,
    tokenizer: Path | None = None,
) -> Path:
    """Train on the corpus's train split, and return the checkpoint, which is written in the folder `output`.

    Several corpora are mixed, and the first is validated on.
    Without `tokenizer` it is that of `start_from`, or else plain bytes. An interrupted run goes on when it
    is started again with the same data and parameters; any other run starts afresh.
    """
    params = params or TrainParams()
    network, vocabulary = starting_point(params, tokenizer)
    corpora = training_corpora(corpus, vocabulary.encoding)
    for name, weight in network.named_parameters():
        if params.freeze_convolutions and name.startswith("convolutions."):
            weight.requires_grad_(False)
    _warn_of_tested_works(corpora)
    recipe = load_scan_recipe(params.degradation) if params.degradation else None
    device = devices.pick_device(params.device)
    on_host, on_device = (recipe, None) if device.type == "cpu" else (None, recipe)
    pools = Pools(_mixed_shards(corpora, params.scan_share), network.model, vocabulary, params, on_host)
    folder = OutputFolder(output)

    with (
        devices.process_group(device) as distributed,
        devices.cpu_for_training(params.workers, batches_in_hand(params, device, distributed)),
    ):
        fingerprint = _fingerprint(corpora, vocabulary, recipe, params, distributed.world_size)
        resume = output / f"resume-{fingerprint}.pt"
        saved = Checkpoint.load(resume) if resume.exists() else None
        if saved:
            network.load_state_dict(saved.network.state_dict())
        trainer = Trainer(network, params, on_device, device, distributed, vocabulary)
        run = TrainingRun([list(Position())] * distributed.world_size)
        if saved:
            trainer.load_state_dict(saved.training["optimisers"])
            run = TrainingRun(**saved.training["run"])
        if distributed.is_main:
            size = sum(weight.numel() for weight in network.parameters())
            start = f"resuming at step {run.step}" if saved else "starting"
            tqdm.write(
                f"{size / 1e6:.1f}M parameters, {pools.systems} systems, {device}, {trainer.dtype}: {start}"
            )

        validation = (
            _validation_batches(corpora[0], network, vocabulary, params) if distributed.is_main else []
        )
        curves = Curves(output / CURVES, run.points) if distributed.is_main and params.dvclive else None
        for _ in train_to_end(trainer, pools, validation, run, params, distributed, curves):
            if distributed.is_main:
                _keep(Checkpoint(network, vocabulary, _record(params, run)), resume, run, params)
                Checkpoint(
                    network, vocabulary, {"run": asdict(run), "optimisers": trainer.state_dict()}
                ).save(resume)

        if distributed.is_main:
            finished = Checkpoint(network, vocabulary, _record(params, run))
            _keep(finished, resume, run, params)
            trainer.restore_best()
            part_bytes = math.ceil(params.part_mib * 2**20) if params.part_mib else None
            replaced = [(output / name).resolve() for name in (CHECKPOINT, KEPT)]
            if params.start_from and any(map(params.start_from.resolve().is_relative_to, replaced)):
                Checkpoint.load(params.start_from).save_in(folder, PREVIOUS)
            finished.save_in(folder, CHECKPOINT, params.saved_bits == 16, part_bytes)
            _gather_kept(folder, resume)
            resume.unlink(missing_ok=True)
            tqdm.write(_summary(run))
    return output / CHECKPOINT


def _record(params: TrainParams, run: TrainingRun) -> dict[str, Any]:
    return {
        "rastrum": version("rastrum"),
        "params": without_folders(params.model_dump(mode="json")),
        "steps": run.step,
        "curves": run.points,
    }


def _keep(checkpoint: Checkpoint, resume: Path, run: TrainingRun, params: TrainParams) -> None:
    """Save one of `params.checkpoints`, if it is due. It waits beside `resume`, where DVC does not delete it."""
    number = int(run.progress(params) * params.checkpoints)
    if number and not (path := resume.with_suffix(f".{number}-of-{params.checkpoints}.pt")).exists():
        checkpoint.save(path)


def _gather_kept(folder: OutputFolder, resume: Path) -> None:
    """Put the checkpoints that this run has kept in place of an earlier run's."""
    folder.remove(*(f"{KEPT}/{path.name}" for path in folder.path.glob(f"{KEPT}/*-of-*.pt")))
    waiting = list(folder.path.glob(f"{resume.stem}.*.pt"))
    folder.write_all((f"{KEPT}/{path.name.partition('.')[2]}", path.read_bytes()) for path in waiting)
    for path in waiting:
        path.unlink()


def _warn_of_tested_works(corpora: Sequence[Corpus]) -> None:
    """Scans are split by themselves, so a work may be tested in its scan and trained on in its engraving."""
    for scans in (each for each in corpora if each.manifest.get("paired")):
        tested = {row["work_id"]: row["source"] for row in scans.rows("test", ["work_id", "source"])}
        trained = (row["work_id"] for each in corpora for row in each.rows("train", ["work_id"]))
        if tested and (both := tested.keys() & trained):
            _log.warning(
                "%s is tested, and its work is trained on too, which flatters the new model. "
                "Name the scores of the test scans in a source with `held_out: true`.",
                min(tested[work] for work in both),
            )


def _mixed_shards(corpora: Sequence[Corpus], scan_share: float) -> list[Path]:
    """The train shards, with those of scans repeated until they hold about `scan_share` of the systems."""
    shards = [shard for each in corpora for shard in each.shards("train")]
    scans = [shard for each in corpora if each.manifest.get("paired") for shard in each.shards("train")]
    if not scans:
        return shards
    total, scanned = (sum(len(piece.rows) for piece in list_slices(own)) for own in (shards, scans))
    return shards + scans * (round((total - scanned) / scanned * scan_share / (1 - scan_share)) - 1)


def _summary(run: TrainingRun) -> str:
    shares = {"waiting for data": run.mean("train/waiting_for_data"), "GPU busy": run.mean("train/gpu_busy")}
    said = (f"{what} {share:.0%} of the time" for what, share in shares.items() if share is not None)
    return "; ".join([f"{run.step} steps, {run.pictures} pictures, {run.epochs:.2f} epochs", *said])


def _validation_batches(
    corpus: Corpus, network: BaseNetwork, tokenizer: Tokenizer, params: TrainParams
) -> list[Batch]:
    fixed = dict.fromkeys(["seed", "no_context_share", "context_noise", "thin_below"], 0)
    # Small batches are never filled up with repeats.
    fixed |= {"pool_size": params.validation_systems, "batch_size": min(params.batch_size, 32)}
    pools = Pools(corpus.shards("validation"), network.model, tokenizer, params.model_copy(update=fixed))
    return pools[0] if pools.systems and params.validations else []


def _fingerprint(
    corpora: list[Corpus], tokenizer: Tokenizer, recipe: ScanRecipe | None, params: TrainParams, size: int
) -> str:
    """A digest of all that decides a run's result, so that it never goes on from another run's state."""
    incidental = SPEED_KEYS | {"saved_bits", "part_mib", "dvclive"}
    settings = params.model_dump(mode="json", exclude=incidental)
    parts = [
        settings,
        [corpus.manifest["files"] for corpus in corpora],
        tokenizer.to_json(),
        recipe and recipe.model_dump(mode="json"),
        size,
    ]
    return digest(parts, params.start_from and file_checksum(params.start_from))


def starting_point(params: TrainParams, tokenizer: Path | None) -> tuple[BaseNetwork, Tokenizer]:
    """The network and tokenizer that `params` and the tokenizer's file ask for; an error where they conflict."""
    torch.manual_seed(params.seed)
    given = Tokenizer.load(tokenizer) if tokenizer else None
    if params.new_vocabulary and not given:
        raise RastrumError("new_vocabulary: no tokenizer was given")
    if params.start_from is None:
        given = given or Tokenizer(TokenizerParams(scheme="bytes"))
        return _network(params.model, given, params.dropout, {}), given

    start = Checkpoint.load(params.start_from)
    free = _FREE_KEYS | ({"ctc_frames"} if params.new_vocabulary else set())
    free |= {"unit", "unrolled"} if params.model.unrolled and start.network.model.sees_strips else set()
    model = start.network.model.model_copy(update=params.model.model_dump(include=free, exclude_unset=True))
    for name in sorted(params.model.model_fields_set):
        ours, theirs = getattr(params.model, name), getattr(model, name)
        if ours != theirs:
            raise RastrumError(f"{params.start_from}: its model.{name} is {theirs}, but {ours} was asked for")
    vocabulary, weights = start.tokenizer, start.network.state_dict()
    if given and params.new_vocabulary:
        vocabulary, weights = given, _for_new_vocabulary(weights, start.tokenizer, given)
        if model.ctc_frames != start.network.model.ctc_frames:
            weights = {name: weight for name, weight in weights.items() if not name.startswith("ctc")}
    # Merges learnt from other music would give its tokens other meanings, so only the settings must agree.
    elif given and given.params != vocabulary.params:
        differs = f"{params.start_from}: its tokenizer has {vocabulary.params}, unlike {tokenizer}"
        # Settings cannot be expected to follow each release's weights.
        if params.start_from != SHIPPED or given.encoding != vocabulary.encoding:
            raise RastrumError(f"{differs}; give no tokenizer to keep it, or set new_vocabulary")
        _log.warning("%s. It is kept; set new_vocabulary to replace it.", differs)
    return _network(model, vocabulary, params.dropout, weights), vocabulary


def _network(
    model: NetworkParams, tokenizer: Tokenizer, dropout: float, weights: dict[str, Tensor]
) -> BaseNetwork:
    if model.uses_symbols and (tokenizer.params.scheme, model.staff_space) != (
        _SCHEME_FOR_SYMBOLS,
        COLUMN_WIDTH,
    ):
        _log.warning(
            "model.symbols is left out: it needs the tokenizer scheme `%s` and a staff_space of %d.",
            _SCHEME_FOR_SYMBOLS,
            COLUMN_WIDTH,
        )
        model = model.model_copy(update={"symbols": 0})
    network = make_network(model, tokenizer.size, dropout)
    if model.uses_symbols:
        weights = weights | {"fits": torch.from_numpy(fit_table(tokenizer, model.heights))}
    network.load_state_dict({name: weights.get(name, fresh) for name, fresh in network.state_dict().items()})
    return network


def _for_new_vocabulary(weights: dict[str, Tensor], old: Tokenizer, new: Tokenizer) -> dict[str, Tensor]:
    """The weights for another vocabulary. In the same encoding, a token starts as the old ones that spell it."""
    kept = {name: weight for name, weight in weights.items() if not name.startswith(TOKEN_TABLES)}
    if old.encoding == new.encoding:
        pieces = new.nearest_tokens(old)
        for name in weights.keys() - kept.keys() - {"fits"}:
            table = torch.unflatten(weights[name], 0, (-1, old.size))  # the CTC head has one for each frame
            rows = [
                table[:, own].mean(1) if name.startswith("embedding") else table[:, own[0]] for own in pieces
            ]
            kept[name] = torch.stack(rows, 1).flatten(0, 1)
    return kept
