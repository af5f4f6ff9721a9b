"""What `commands.py` runs: a command line for each command, and the inputs of each size."""

import itertools
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from build_runs import link_scores, sample_scores


@dataclass(frozen=True)
class Size:
    pages: int = 1  # of one PDF
    files: int = 1  # of scans with their scores, and of requests to a model
    scores: int = 4
    megabytes: int = 10
    steps: int = 2
    systems: int = 4
    questions: int = 2


SIZES = {"small": Size(), "large": Size(100, 10, 40, 100, 20, 40, 20)}


class Case(NamedTuple):
    input: str  # empty where it has only one size
    line: str  # after `rastrum`, in the folder of `lay_out`
    after: tuple[str, ...] = ()  # the cases whose output it reads


_PARAMS = "--params params.yaml"
_MODEL = "--model instant --base-url {server}/v1"
_CORPUS, _POOL, _VARIANT = ("build",), ("quartets pool",), ("ablate variant",)
CASES = {
    "--help": Case("", "--help"),
    "transcribe": Case("{pages} pages", "transcribe book.pdf -o book.musicxml"),
    "transcribe --review": Case("{files} pages", "transcribe scans --review -o reviewed.musicxml"),
    "transcribe --to": Case("{files} pages", "transcribe {scans} --to musicxml -o read"),
    "segment": Case("{pages} pages", "segment book.pdf --json"),
    "convert": Case("{scores} scores", "convert scores --to abc -o abc"),
    "evaluate": Case("{files} pages", "evaluate read scans -o evaluation", ("transcribe --to",)),
    "testset": Case("{files} pages", "testset scans -o unpacked"),
    "pair": Case("{files} pages", "pair scans -o paired"),
    "init": Case("", "init workspace"),
    "starter": Case("", "starter -o starter"),
    "fetch": Case("{megabytes} MB", "fetch {server}/{name}/download.bin -o fetched"),
    "ingest": Case("{scores} scores", f"ingest {_PARAMS} --cache ingested"),
    "build": Case("{scores} scores", f"build {_PARAMS} --cache ingested -o corpus", ("ingest",)),
    "inspect": Case("{scores} scores", "inspect corpus -o gallery.html", _CORPUS),
    "publish": Case("{scores} scores", "publish corpus published", _CORPUS),
    "tokenizer": Case("{scores} scores", "tokenizer corpus -o tokenizer", _CORPUS),
    "train": Case("{steps} steps", "train corpus --start-from shipped --steps {steps} -o trained", _CORPUS),
    "export": Case("", "export trained/model.pt -o ../recogniser.npz", ("train",)),
    "assess": Case(
        "{systems} systems",
        "assess ../recogniser.npz corpus --max-systems {systems} -o assessed",
        ("build", "export"),
    ),
    "tune": Case(
        "{systems} systems",
        f"tune ../recogniser.npz encoded {_PARAMS} -o tuned",
        ("build, 4 encodings", "export"),
    ),
    "detector": Case("{steps} steps", f"detector corpus {_PARAMS} -o detector", _CORPUS),
    "lettering": Case("{steps} steps", "lettering corpus --steps {steps} -o reader.onnx", _CORPUS),
    "annotate serve": Case("", "annotate serve --port 0 --folder ../annotation"),
    "annotate push": Case(
        "{files} pages", "annotate push scans --folder ../annotation --project {name}", ("annotate serve",)
    ),
    "annotate pull": Case(
        "{files} pages", "annotate pull --folder ../annotation --project {name}", ("annotate push",)
    ),
    "ask": Case("{files} pages", f"ask scans 'What is the key?' {_MODEL}"),
    "baseline": Case("{files} pages", f"baseline {{scans}} -o baseline {_MODEL}"),
    "questions make": Case(
        "{questions} questions", "questions make corpus --count {questions} -o questions", _CORPUS
    ),
    "questions run": Case(
        "{questions} questions", f"questions run questions -o answers {_MODEL}", ("questions make",)
    ),
    "ablate length": Case("{share} pages", f"ablate length corpus scores {_PARAMS} -o length", _CORPUS),
    "ablate boxes": Case("{share} pages", "ablate boxes corpus scores --pages {share} -o boxes", _CORPUS),
    "ablate density": Case("{scores} scores", "ablate density corpus -o density", _CORPUS),
    "ablate variant": Case("{steps} steps", f"ablate variant corpus staff {_PARAMS} -o variants", _CORPUS),
    "ablate compare": Case("", f"ablate compare {_PARAMS} -o variants", _VARIANT),
    "quartets scores": Case("", "quartets scores -o quartets"),
    "build, 4 encodings": Case("{scores} scores", "build scores --params encodings.yaml -o encoded"),
    "quartets pool": Case(
        "{scores} scores", f"quartets pool encoded {_PARAMS} -o pool", ("build, 4 encodings",)
    ),
    "quartets run": Case("{steps} steps", f"quartets run pool {_PARAMS} -o runs", _POOL),
    "quartets table": Case("", f"quartets table pool runs {_PARAMS} -o table", ("quartets run",)),
    "jazz scores": Case("{tunes} tunes", f"jazz scores {_PARAMS} -o tunes"),
    "jazz corpus": Case(
        "{tunes} tunes",
        f"jazz corpus handwritten {_PARAMS} --scores tunes -o jazz/handwritten",
        ("jazz scores",),
    ),
    "jazz run": Case(
        "{steps} steps", f"jazz run jazz {_PARAMS} --only handwritten_word -o jazz-runs", ("jazz corpus",)
    ),
    "jazz assess": Case("{tunes} tunes", "jazz assess jazz/handwritten -o jazz-assessed", ("jazz corpus",)),
}


def lay_out(folder: Path, size: Size, scans: Path, scores: Path) -> dict[str, object]:
    """Write the inputs, and return what the cases' lines name in braces."""
    pdfs = sorted(scans.resolve().rglob("*.pdf"))
    (folder / "scans").mkdir(parents=True)
    for pdf in pdfs[: size.files]:
        for file in pdf, pdf.with_suffix(".musicxml"):
            (folder / "scans" / file.name).symlink_to(file)
    # In a process of its own: the memory of this one is the least that any command can be seen to take.
    pages = itertools.islice(itertools.cycle(pdfs), size.pages)
    subprocess.run(
        [sys.executable, "-m", "pymupdf", "join", "-output", folder / "book.pdf", *pages], check=True
    )
    (folder / "download.bin").write_bytes(os.urandom(size.megabytes * 10**6))
    chosen = sample_scores(scores, size.scores, seed=0)
    link_scores(chosen, folder / "scores")
    link_scores(chosen[: size.scores // 4], folder / "held-out")

    plain = {"styles": "plain", "variations": "plain", "validation_share": 0, "test_share": 0}
    sources = {"scores": {"path": "scores"}, "test": {"path": "held-out", "held_out": True}}
    brief = {"steps": size.steps, "validations": 0, "model": {"target_tokens": 64}}
    values = {"share": max(1, size.files // 3), "tunes": size.scores // 2 + 8}
    params = {
        "build": plain | {"sources": sources},
        "detector": {"pages": 8 * size.steps, "held_out_pages": 8, "epochs": 1},
        "tune": {"max_systems": size.systems, "grid": {"beam_size": [1, 2]}},
        "length": {"lengths": [1], "documents": values["share"]},
        "training": {"variants": {"staff": {}}, "train": brief, "test_pages": 1},
        "quartets": {"models": ["zeus-small"], "tokenizations": ["lmxe"], "folds": 3, "splits": 1}
        | {"train": brief, "max_systems": 2},
        "jazz": {"most_scores": values["tunes"], "train": brief, "most_regions": 2},
    }
    encodings = {
        "build": plain
        | {"validation_share": 1, "rows": {"encodings": ["lmxe", "lmxe-p", "kern", "plain-abc"]}}
    }
    for name, sections in ("params.yaml", params), ("encodings.yaml", encodings):
        (folder / name).write_text(json.dumps(sections))
    return vars(size) | values | {"scans": " ".join(f"'scans/{pdf.name}'" for pdf in pdfs[: size.files])}
