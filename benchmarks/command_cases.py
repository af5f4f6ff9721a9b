"""What `commands.py` runs: a line for each command and each function of the Python API, and the inputs of each size."""

import itertools
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from random import Random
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
    bad_files: int = 100


SIZES = {"small": Size(), "large": Size(50, 10, 40, 100, 10, 20, 20, 1000)}


class Case(NamedTuple):
    input: str  # empty where it has only one size
    line: str  # what follows `rastrum`; or for a case named rastrum.NAME, what follows `import rastrum`
    after: tuple[str, ...] = ()  # the cases whose output it reads
    inside: str = ""  # a subfolder of that of `lay_out`, to run in
    status: int = 0  # that it is to exit with


_PARAMS = "--params params.yaml"
_MODEL = "--model instant --base-url {server}/v1"
_CORPUS, _POOL, _VARIANT = ("build",), ("quartets pool",), ("ablate variant",)
_EACH_SCORE = "from pathlib import Path\nfor path in Path('scores').iterdir()"
CASES = {
    "--help": Case("", "--help"),
    "transcribe": Case("{pages} pages", "transcribe book.pdf --pages 1-{pages} -o book.musicxml"),
    "transcribe --review": Case("{files} pages", "transcribe scans --review -o reviewed.musicxml"),
    "transcribe --each": Case("{files} pages", "transcribe scans --each -o library"),
    "transcribe --each, again": Case(
        "{files} pages", "transcribe scans --each -o library", ("transcribe --each",)
    ),
    "transcribe --each, bad files": Case("{bad_files} files", "transcribe bad --each -o unread", status=1),
    "segment": Case("{pages} pages", "segment book.pdf --pages 1-{pages} --json"),
    "convert": Case("{scores} scores", "convert scores --to abc -o abc"),
    "evaluate": Case("{files} pages", "evaluate library scans -o evaluation", ("transcribe --each",)),
    "testset": Case("{files} pages", "testset scans -o unpacked"),
    "pair": Case("{files} pages", "pair scans -o paired"),
    "init": Case("", "init workspace"),
    "prepare": Case("", "prepare", ("init",), "workspace"),
    "check": Case("", "check", ("init",), "workspace"),
    "starter": Case("", "starter -o starter"),
    "fetch": Case("{megabytes} MB", "fetch {server}/{name}/download.bin -o fetched"),
    "ingest": Case("{scores} scores", f"ingest {_PARAMS} --cache ingested"),
    "build": Case("{scores} scores", f"build {_PARAMS} --cache ingested -o corpus", ("ingest",)),
    "inspect": Case("{scores} scores", "inspect corpus -o gallery.html", _CORPUS),
    "publish": Case("{scores} scores", "publish corpus published", _CORPUS),
    "tokenizer": Case("{scores} scores", "tokenizer corpus -o tokenizer", _CORPUS),
    "train": Case("{steps} steps", "train corpus --start-from shipped --steps {steps} -o trained", _CORPUS),
    "export": Case("", "export trained/model.pt -o ../recogniser.npz", ("train",)),
    "assess": Case("{systems} systems", "assess shipped corpus --max-systems {systems} -o assessed", _CORPUS),
    "tune": Case("{systems} systems", f"tune shipped encoded {_PARAMS} -o tuned", ("build, 4 encodings",)),
    "choose": Case(
        "{share} + {share} pages",
        "choose ../recogniser.npz corpus --pages {share} --general {share} -o chosen",
        ("build", "export"),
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
    "import rastrum": Case("", ""),
    "rastrum.load_transcriber": Case("", "rastrum.load_transcriber()"),
    "rastrum.transcribe": Case("{files} pages", "rastrum.transcribe('scans').save('api.musicxml')"),
    "rastrum.transcribe_collection": Case(
        "{files} pages", "rastrum.transcribe_collection('scans', 'api-library')"
    ),
    "rastrum.load": Case("{scores} scores", f"{_EACH_SCORE}: rastrum.load(path)"),
    "rastrum.save": Case(
        "{scores} scores", f"{_EACH_SCORE}: rastrum.save(rastrum.load(path), path.name + '.mid')"
    ),
    "rastrum.convert": Case("{scores} scores", "rastrum.convert('scores', 'api-kern', 'kern')"),
    "rastrum.build_corpus": Case("{scores} scores", "rastrum.build_corpus('scores', 'api-corpus')"),
    "rastrum.open_corpus": Case(
        "{scores} scores", "for row in rastrum.open_corpus('corpus').rows(): pass", _CORPUS
    ),
    "rastrum.evaluate": Case("{files} pages", "rastrum.evaluate('library', 'scans')", ("transcribe --each",)),
}


def lay_out(folder: Path, size: Size, scans: Path, scores: Path, books: Path) -> dict[str, object]:
    """Write the inputs, and return what the cases' lines name in braces."""
    pdfs = sorted(scans.resolve().rglob("*.pdf"))
    Random(0).shuffle(pdfs)
    (folder / "scans").mkdir(parents=True)
    for pdf in pdfs[: size.files]:
        for file in pdf, pdf.with_suffix(".musicxml"):
            (folder / "scans" / file.name).symlink_to(file)
    # In a process of its own: the memory of this one is the least that any command can be seen to take.
    pages = itertools.islice(itertools.cycle(sorted(books.rglob("*.pdf"))), size.pages)
    subprocess.run(
        [sys.executable, "-m", "pymupdf", "join", "-output", folder / "book.pdf", *pages], check=True
    )
    (folder / "download.bin").write_bytes(os.urandom(size.megabytes * 10**6))
    for number in range(size.bad_files):
        (shelf := folder / "bad" / str(number % 30)).mkdir(parents=True, exist_ok=True)
        (shelf / f"{number}.pdf").write_bytes(b"%PDF-1.4")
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
