"""Whole pages from PDF to MusicXML, on ONNX Runtime and with the same weights in eager float32 PyTorch.

    python benchmarks/reading_speed.py FOLDER... [--pages N] [--model CHECKPOINT] [--beam-size N]

A folder holds NAME.pdf beside NAME.musicxml. Both engines drive the same decoding loop, with its cache and its
batches of staves, and take turns page by page. A checkpoint is exported first, so its 16-bit rounding is measured too.
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rastrum.evaluation.omr_ned import compare_pairs, pooled
from rastrum.imaging.pages import read_inputs
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.params import load_params
from rastrum.recognition.export.stage import export_recogniser
from rastrum.recognition.model.exported import SHIPPED
from rastrum.recognition.reading import engines, torch_engine
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.transcription.files import load_transcriber

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


@dataclass
class Timed:
    """Stands for an engine, and adds up the time spent in it."""

    inner: object
    clock: object
    seconds: Counter = field(default_factory=Counter)

    def __getattr__(self, name):
        if not callable(member := getattr(self.inner, name)):
            return member

        def call(*arguments):
            start = self.clock()
            result = member(*arguments)
            self.seconds["network"] += self.clock() - start
            return replace(self, inner=result) if name == "begin" else result

        return call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--pages", type=int, default=2, help="the first so many of each folder")
    parser.add_argument("--model", type=Path, default=SHIPPED)
    parser.add_argument("--beam-size", type=int)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu, on a busy machine")
    options = parser.parse_args()
    clock = CLOCKS[options.clock]
    pages = [page for folder in options.folders for page in sorted(folder.glob("*.pdf"))[: options.pages]]
    transcriber = load_transcriber(params=load_params(DecodeParams, None, beam_size=options.beam_size))
    with TemporaryDirectory() as scratch:
        exported = export_recogniser(options.model, Path(scratch, "recogniser.npz"))
        recognisers = {
            "PyTorch, eager float32": torch_engine.load_recogniser(options.model, "cpu"),
            "ONNX Runtime": engines.load_recogniser(exported, "cpu"),
        }
    timed = {name: replace(own, engine=Timed(own.engine, clock)) for name, own in recognisers.items()}
    for recogniser in recognisers.values():
        replace(transcriber, recogniser=recogniser).read(read_inputs(pages[:1]))  # to warm up

    pairs = {name: [] for name in timed}
    for page in pages:
        for name, recogniser in timed.items():
            start = clock()
            written = write_musicxml(
                replace(transcriber, recogniser=recogniser).read(read_inputs([page])).score
            )
            recogniser.engine.seconds["page"] += clock() - start
            pairs[name].append((written, page.with_suffix(".musicxml").read_bytes()))
    unique = list(dict.fromkeys(pair for own in pairs.values() for pair in own))
    distances = dict(zip(unique, compare_pairs(unique, seconds=300, workers=2), strict=True))

    print(f"{len(pages)} pages, beams of {transcriber.params.beam_size}, {options.clock} time")
    print("engine | s a page | of that, in the network | OMR-NED")
    for name, recogniser in timed.items():
        page, network = (recogniser.engine.seconds[part] / len(pages) for part in ("page", "network"))
        print(f"{name} | {page:.2f} | {network:.2f} | {pooled(map(distances.get, pairs[name])):.2f}")
    slow, fast = (recogniser.engine.seconds for recogniser in timed.values())
    print(f"ratio | {slow['page'] / fast['page']:.1f} | {slow['network'] / fast['network']:.1f} |")


if __name__ == "__main__":
    main()
