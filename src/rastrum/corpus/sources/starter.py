"""The starter corpus: a fixed choice of MusicXML from the scores that are installed with music21."""

from collections.abc import Mapping, Sequence
from importlib.metadata import distribution
from pathlib import Path

from rastrum.corpus.rights import Terms, write_terms
from rastrum.errors import RastrumError
from rastrum.outputs import write_output

# Files whose own notice reserves rights, or names a publisher, are left out.
_CHOICE = {
    "chorales": ["bach/bwv*.mxl"],
    "quartets": [
        "beethoven/opus18no1/*.mxl",
        "beethoven/opus18no[345].mxl",
        "beethoven/opus59no[123]/*.mxl",
        "haydn/opus*/*.mxl",
        "mozart/k15[56]/*.mxl",
        "mozart/k458/*.mxl",
        "mozart/k80/*.mxl",
        "schumann_robert/opus41no1/*.mxl",
    ],
    "piano": [
        "cpebach/h186.mxl",
        "joplin/maple_leaf_rag.mxl",
        "mozart/k545/*.mxl",
        "schoenberg/opus19/*.mxl",
        "schumann_clara/polonaise*.mxl",
    ],
    "songs": [
        "handel/rinaldo/*.mxl",
        "johnson_j_r/lift_every_voice.mxl",
        "liliuokalani/aloha_oe.mxl",
        "schumann_robert/dichterliebe_no2.xml",
        "verdi/laDonnaEMobile.mxl",
    ],
    "lead-sheets": ["leadSheet/fosterBrownHair.mxl"],
    "ensembles": ["corelli/opus3no1/1grave.xml", "lusitano/*.mxl", "weber/concertino_clarinet.mxl"],
}
_TERMS = Terms(
    "music21 corpus terms (by permission of the encoders; commercial use may be restricted)",
    "The music21 corpus (Michael Scott Asato Cuthbert and the encoders)",
)


def music21_corpus() -> Path:
    """The folder of scores that is installed with music21."""
    return Path(str(distribution("music21").locate_file("music21/corpus")))


def copy_starter(folder: Path, choice: Mapping[str, Sequence[str]] = _CHOICE) -> int:
    """Copy scores into `folder`, by kind, and return their number. `choice` has patterns in music21's corpus."""
    corpus = music21_corpus()
    chosen = [(kind, path) for kind, globs in choice.items() for glob in globs for path in corpus.glob(glob)]
    if not chosen:
        raise RastrumError(f"{corpus}: this music21 was installed without its corpus")
    for kind, path in chosen:
        write_output(folder / kind / path.relative_to(corpus), path.read_bytes())
    write_output(folder / "music21-license.txt", (corpus / "license.txt").read_bytes())
    write_terms(folder, _TERMS)
    return len(chosen)
