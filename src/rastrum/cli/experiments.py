"""The commands of the papers' experiments."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rastrum.cli._options import (
    FOLDER,
    SPLIT,
    Decorator,
    folder_option,
    load_settings,
    option_group,
    params_option,
    replace_option,
)

if TYPE_CHECKING:
    from rastrum.experiments.jazz.corpora import CorpusName
    from rastrum.experiments.jazz.grid import JazzParams
    from rastrum.experiments.quartets.grid import QuartetParams

_size = click.option("--size", type=click.Choice(["small", "cpu", "paper"]), help="[default: small]")
_quartets_options = option_group(params_option("quartets"), _size)

_corpus = click.argument("corpus", type=FOLDER)
_ablation_options = option_group(
    folder_option("outputs/ablations"),
    click.option("--params", type=Path, help="A params.yaml; the experiment's own section is read."),
)
_reading_options = option_group(
    _corpus,
    click.argument("works", metavar="WORKS...", nargs=-1, required=True, type=FOLDER),
    click.option("--model", type=Path, help="A recogniser, in place of the shipped one."),
    _ablation_options,
)


def _quartets_params(params: Path | None, size: str | None) -> "QuartetParams":
    from rastrum.experiments.quartets.grid import QuartetParams

    return load_settings(QuartetParams, params, "quartets", size=size)


@click.group()
def quartets() -> None:
    """Compare tokenizations and baselines on string quartets, as OSSQ-OMR does."""


@quartets.command("scores")
@folder_option("data/scores")
@_quartets_options
def quartets_scores(output: Path, **given: Any) -> None:
    """Copy the starter quartets, or at the larger sizes download OpenScore's."""
    from rastrum.experiments.quartets.pool import gather_scores

    gather_scores(output, _quartets_params(**given))
    click.echo(output)


@quartets.command("pool")
@click.argument("corpus", type=FOLDER)
@click.option("--scanned", type=FOLDER, multiple=True, help="A corpus of scans, from `rastrum pair`.")
@folder_option("data/pool")
@_quartets_options
def quartets_pool(corpus: Path, scanned: tuple[Path, ...], output: Path, **given: Any) -> None:
    """Filter a corpus into the common pool, and split it.

    For each name under `scans` in the parameters, the corpus of that name beside CORPUS is added as scans.
    """
    from rastrum.experiments.quartets.pool import make_pool

    settings = _quartets_params(**given)
    beside = [corpus.parent / name for name in settings.scans]
    click.echo(make_pool(corpus, output, settings, [*beside, *scanned]))


@quartets.command("run")
@click.argument("pool", type=FOLDER)
@folder_option("outputs/runs")
@click.option("--only", multiple=True, metavar="PATTERN", help="Names of runs, such as 'zeus_staff_*_1'.")
@_quartets_options
def quartets_run(pool: Path, output: Path, only: tuple[str, ...], **given: Any) -> None:
    """Train and score each model, unit, tokenization and split. Finished runs are kept."""
    from rastrum.experiments.quartets.runs import run_grid

    for done, result in run_grid(pool, output, _quartets_params(**given), only).items():
        click.echo(f"{done.name}: OMR-NED " + ", ".join(f"{ned:.1f}% {kind}" for kind, ned in result.items()))


@quartets.command("table")
@click.argument("pool", type=FOLDER)
@click.argument("runs", type=FOLDER)
@folder_option("outputs")
@_quartets_options
def quartets_table(pool: Path, runs: Path, output: Path, **given: Any) -> None:
    """Write OMR-NED over the splits, and the rankings with their intervals beside the paper's."""
    from rastrum.experiments.quartets.runs import write_table

    click.echo(write_table(pool, runs, output, _quartets_params(**given)))


def _jazz_options(output: str) -> Decorator:
    return option_group(
        click.option("-o", "--output", type=Path, help=f"Folder to write.  [default: {output}]"),
        params_option("jazz"),
        _size,
        click.option("--jazzmus", type=Path, help="JAZZMUS's Parquet file, or a folder that holds it."),
    )


def _jazz_params(params: Path | None, **overrides: object) -> "JazzParams":
    from rastrum.experiments.jazz.grid import JazzParams

    return load_settings(JazzParams, params, "jazz", **overrides)


@click.group()
def jazz() -> None:
    """Train and score recognisers of jazz lead sheets."""


@jazz.command("scores")
@_jazz_options("data/scores")
def jazz_scores(output: Path | None, **settings: Any) -> None:
    """Gather the lead sheets to engrave, and other music to pretrain on."""
    from rastrum.experiments.jazz.corpora import gather_scores

    gather_scores(output or Path("data/scores"), _jazz_params(**settings))


@jazz.command("corpus")
@_jazz_options("data/corpora/NAME")
@click.argument("name", type=click.Choice(["handwritten", "synthetic", "pretraining"]))
@click.option("--scores", type=Path, default="data/scores", show_default=True, help="From `jazz scores`.")
@replace_option
def jazz_corpus(
    name: "CorpusName", scores: Path, output: Path | None, replace: bool, **settings: Any
) -> None:
    """Build one of the three corpora. With JAZZMUS, the handwritten one is read from it."""
    from rastrum.corpus.manifest import summarise
    from rastrum.experiments.jazz.corpora import make_corpus

    output = output or Path("data/corpora", name)
    click.echo(summarise(make_corpus(name, scores, output, _jazz_params(**settings), replace)))


@jazz.command("run")
@_jazz_options("outputs")
@click.argument("corpora", type=FOLDER)
@click.option(
    "--only", multiple=True, metavar="PATTERN", help="Names of runs, such as 'pretrained+*_medium'."
)
def jazz_run(corpora: Path, output: Path | None, only: tuple[str, ...], **settings: Any) -> None:
    """Pretrain, then train and score each run of the grid. Finished runs are kept."""
    from rastrum.experiments.jazz.runs import all_tables, run_grid

    output = output or Path("outputs")
    click.echo(all_tables(run_grid(corpora, output, _jazz_params(**settings), only), output), nl=False)


@jazz.command("assess")
@click.argument("corpus", type=FOLDER)
@folder_option("outputs/lead-sheets")
@click.option("--model", type=Path, help="A recogniser of any encoding.  [default: the shipped one]")
@click.option("--split", type=SPLIT, default="test", show_default=True)
def jazz_assess(corpus: Path, output: Path, model: Path | None, split: str) -> None:
    """Give a recogniser's CER, WER and LER on a corpus that has the jazz-kern encoding."""
    from rastrum.experiments.jazz.scoring import score_lead_sheets
    from rastrum.recognition.reading.engines import load_recogniser

    click.echo(score_lead_sheets(load_recogniser(model), corpus, output, split))


def _show(table: list[dict[str, Any]]) -> None:
    from rastrum.experiments.ablations.tables import markdown

    click.echo(markdown(table))


def _read(
    ablation: Callable[..., Any],
    kind: type[Any],
    section: str,
    corpus: Path,
    works: tuple[Path, ...],
    model: Path | None,
    output: Path,
    params: Path | None,
    **overrides: object,
) -> None:
    from rastrum.transcription.files import load_transcriber

    settings = load_settings(kind, params, section, **overrides)
    _show(ablation(load_transcriber(model), corpus, works, output, settings))


@click.group()
def ablate() -> None:
    """Run one of LEGATO 2's experiments.

    WORKS are folders of scores that CORPUS was built from, each named as its source. Only the works of its test
    split are read.
    """


@ablate.command()
@_reading_options
@click.option("--documents", type=int, help="From each folder.  [default: 2]")
def length(**options: Any) -> None:
    """Error against document length, with and without context."""
    from rastrum.experiments.ablations.reading import LengthParams, length_ablation

    _read(length_ablation, LengthParams, "length", **options)


@ablate.command()
@_reading_options
@click.option("--pages", type=int, help="From each folder.  [default: 10]")
def boxes(**options: Any) -> None:
    """Error with merged and deleted boxes."""
    from rastrum.experiments.ablations.reading import BoxesParams, boxes_ablation

    _read(boxes_ablation, BoxesParams, "boxes", **options)


@ablate.command()
@_corpus
@click.argument("sets", metavar="[SET]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@_ablation_options
def density(corpus: Path, sets: tuple[Path, ...], output: Path, params: Path | None) -> None:
    """Plot how full the pages of a corpus are, beside those of test sets."""
    from rastrum.experiments.ablations.density import DensityParams, density_ablation

    _show(density_ablation(corpus, sets, output, load_settings(DensityParams, params, "density")))


@ablate.command()
@_corpus
@click.argument("name")
@_ablation_options
def variant(corpus: Path, name: str, output: Path, params: Path | None) -> None:
    """Train and score one of `training.variants`."""
    from rastrum.experiments.ablations.variants import TrainingParams, run_variant

    _show(run_variant(corpus, name, output, load_settings(TrainingParams, params, "training")))


@ablate.command()
@_ablation_options
def compare(output: Path, params: Path | None) -> None:
    """Put the results of all the variants in one table."""
    from rastrum.experiments.ablations.variants import TrainingParams, compare_variants

    _show(compare_variants(output, load_settings(TrainingParams, params, "training")))
