"""The commands that train and export networks."""

from pathlib import Path

import click

from rastrum.cli._options import FOLDER, folder_option, load_settings, params_option
from rastrum.recognition.training.presets import PRESETS
from rastrum.tokenization.schemes import SCHEMES


@click.command()
@click.argument("corpus", type=FOLDER)
@folder_option("outputs/tokenizer")
@params_option("tokenizer")
@click.option("--scheme", metavar="NAME", help=f"{', '.join(SCHEMES)}, or an installed one.  [default: bpe]")
@click.option("--size", type=int, help="Tokens of a BPE vocabulary.  [default: 4096]")
def tokenizer(corpus: Path, output: Path, params: Path | None, **overrides: object) -> None:
    """Learn a tokenizer from the labels of a corpus's train split."""
    from rastrum.tokenization.tokenizer import TokenizerParams
    from rastrum.tokenization.training import TOKENIZER, train_tokenizer

    tokenizer = train_tokenizer(
        corpus, output, load_settings(TokenizerParams, params, "tokenizer", **overrides)
    )
    click.echo(f"{output / TOKENIZER}: {tokenizer.size:,} tokens")


@click.command()
@click.argument("corpus", nargs=-1, required=True, type=FOLDER)
@folder_option("outputs/recogniser")
@click.option(
    "--tokenizer", type=Path, help="A tokenizer.json.  [default: that of --start-from, or plain bytes]"
)
@click.option(
    "--learn-tokenizer",
    is_flag=True,
    help="Learn one first, by the `tokenizer` section of --params, unless the starting model keeps its own.",
)
@params_option("train")
@click.option(
    "--preset",
    type=click.Choice(list(PRESETS)),
    help="small is for minutes on a CPU, cpu for hours, compact for a GPU.  [default: small; from shipped, finetune]",
)
@click.option("--start-from", type=Path, help="A checkpoint to go on learning from, or `shipped`.")
@click.option("--minutes", type=float, help="Stop after this long.  [default: the preset's]")
@click.option("--steps", type=int, help="Stop after this many steps.")
@click.option("--epochs", type=float, help="Stop after going through the corpus this often.")
@click.option("--seed", type=int, help="[default: 0]")
def train(
    corpus: tuple[Path, ...],
    output: Path,
    tokenizer: Path | None,
    learn_tokenizer: bool,
    params: Path | None,
    **overrides: object,
) -> None:
    """Train the recogniser on the train split of one corpus or several; the first is validated on.

    After an interruption, the same command goes on from where it was.
    """
    from rastrum.recognition.training.stage import train_recogniser
    from rastrum.recognition.training.train_params import TrainParams
    from rastrum.tokenization.tokenizer import TokenizerParams
    from rastrum.tokenization.training import TOKENIZER, train_tokenizer

    if tokenizer and learn_tokenizer:
        raise click.UsageError("give --tokenizer or --learn-tokenizer, not both")
    settings = load_settings(TrainParams, params, "train", **overrides)
    if learn_tokenizer and (settings.new_vocabulary or not settings.start_from):
        train_tokenizer(corpus, output, load_settings(TokenizerParams, params, "tokenizer"))
        tokenizer = output / TOKENIZER
    click.echo(train_recogniser(corpus, output, settings, tokenizer))


@click.command()
@click.argument("checkpoint", type=Path)
@click.option("-o", "--output", required=True, type=Path, help="The file to write, such as recogniser.npz.")
def export(checkpoint: Path, output: Path) -> None:
    """Make a trained recogniser readable without PyTorch.

    The file is half the size and reads faster. `rastrum train --start-from` takes it too.
    CHECKPOINT may be a file that was exported before.
    """
    from rastrum.recognition.export.stage import export_recogniser

    click.echo(export_recogniser(checkpoint, output))


@click.command()
@click.argument("corpus", type=FOLDER)
@folder_option("outputs/detector")
@click.option("--labels", type=FOLDER, help="Pulled labels, such as annotation/labels.")
@params_option("detector")
@click.option("--preset", type=click.Choice(["finetune", "scratch", "legato2"]), help="[default: finetune]")
@click.option(
    "--start", help="'shipped', a detector.onnx, a YOLO checkpoint (.pt) or an architecture (.yaml)."
)
@click.option("--epochs", type=int)
def detector(
    corpus: Path, output: Path, labels: Path | None, params: Path | None, **overrides: object
) -> None:
    """Train the detector of systems and staves on a corpus's pages and on annotated ones."""
    from rastrum.layout.training.settings import DetectorParams
    from rastrum.layout.training.stage import train_detector

    report = train_detector(
        corpus, output, load_settings(DetectorParams, params, "detector", **overrides), labels
    )
    click.echo(
        f"Trained on {report.pages['engraved']} engraved and {report.pages['annotated']} annotated pages."
    )
    for name, figures in report.held_out.items():
        changes = (
            f"{key} {figures['before'][key]:.3f} -> {figures['after'][key]:.3f}"
            for key in ("mAP50", "mAP50-95")
        )
        click.echo(f"{report.pages[f'held_out_{name}']} held-out {name} pages: {', '.join(changes)}")
    if report.improved:
        click.echo(f"{output / 'detector.onnx'} is the new detector.")
    else:
        cause = "It did not improve" if report.held_out else "There are no held-out pages to judge it by"
        click.echo(
            f"{cause}, so {output / 'detector.onnx'} is the old detector. The new one is trained.onnx."
        )
