"""Whole pages from PDF to MusicXML, on ONNX Runtime and with the same weights in eager float32 PyTorch.

    python benchmarks/engine_speed.py FOLDER... [--pages N] [--model CHECKPOINT] [--beam-size N]

A folder holds NAME.pdf beside NAME.musicxml. All engines drive the same decoding loop, with its cache and its checks,
and take turns page by page. A checkpoint is exported first, so its rounding to 16 bits is measured too.
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rastrum.evaluation.omr_ned import compare_pairs, pooled
from rastrum.imaging.pages import read_inputs
from rastrum.notation.musicxml.writer import write_musicxml
from rastrum.params import load_params
from rastrum.recognition.export.stage import export_recogniser
from rastrum.recognition.model.exported import SHIPPED
from rastrum.recognition.model.pictures import SystemInput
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


@dataclass
class StaffByStaff:
    """The usual way: the network is called for each picture by itself."""

    engine: object

    def begin(self, pictures):
        self._steps = [self.engine.begin([picture]) for picture in pictures]
        self._owners = np.arange(len(pictures))
        self.first_voices = [voice for steps in self._steps for voice in steps.first_voices]
        self.symbols = [found for steps in self._steps for found in steps.symbols]
        return self

    def point(self, tokens, places, cursors, read):
        logits, pointers = [], np.zeros(read.shape, np.float32)
        for owner in np.unique(self._owners):
            own, count = self._owners == owner, len(self.symbols[owner].table)
            own_logits, pointers[own, :count] = self._steps[owner].point(
                tokens[own], places[own], cursors[own], read[own, :count]
            )
            logits.append(own_logits)
        return np.concatenate(logits), pointers

    def step(self, tokens, places):
        rows = ((self._steps[owner], self._owners == owner) for owner in np.unique(self._owners))
        return np.concatenate([steps.step(tokens[own], places[own]) for steps, own in rows])

    def keep(self, rows):
        owners = self._owners[rows]
        for owner in np.unique(owners):
            self._steps[owner].keep(rows[owners == owner] - np.searchsorted(self._owners, owner))
        self._owners = owners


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
        eager = torch_engine.load_recogniser(options.model, "cpu")
        recognisers = {
            "PyTorch, staff by staff": replace(eager, engine=StaffByStaff(eager.engine)),
            "PyTorch, staves in a batch": eager,
            "ONNX Runtime": engines.load_recogniser(exported, "cpu"),
        }
    timed = {name: replace(own, engine=Timed(own.engine, clock)) for name, own in recognisers.items()}
    for recogniser in recognisers.values():  # to warm up
        blank = SystemInput(np.full((160, 400), 255, np.uint8), 10, [(0, 60, 400, 100)])
        recogniser.read([blank])
    transcriber.segment(next(read_inputs(pages[:1])).image, transcriber.detector)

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
    print("engine | s a page | ratio | of that, in the network | ratio | OMR-NED")
    ours = timed["ONNX Runtime"].engine.seconds
    for name, recogniser in timed.items():
        seconds = recogniser.engine.seconds
        cells = (
            f"{seconds[part] / len(pages):.2f} | {seconds[part] / ours[part]:.1f}"
            for part in ("page", "network")
        )
        print(name, *cells, f"{pooled(map(distances.get, pairs[name])):.2f}", sep=" | ")


if __name__ == "__main__":
    main()
