"""The decoding loop against the usual one: a picture at a time, and the whole label again for each token.

python benchmarks/recogniser_decoding.py outputs/recogniser/model.pt data/corpus
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
import torch

from rastrum.corpus.schema import Corpus
from rastrum.recognition.model.checkpoint import Checkpoint
from rastrum.recognition.model.context import places, prompt
from rastrum.recognition.model.pictures import SystemInput, unit_pictures
from rastrum.recognition.reading.decoding import DecodeParams, decode
from rastrum.recognition.reading.torch_engine import TorchEngine
from rastrum.tokenization.tokenizer import EOS


@torch.inference_mode()
def usual(network, picture):
    features = network.encode(torch.tensor(picture)[None]).picture
    label = []
    while len(label) < network.model.target_tokens:
        tokens = np.array([prompt([]) + label])
        logits, _ = network.decode(torch.tensor(tokens), torch.tensor(places(tokens)), features)
        if (token := int(logits[0, -1].argmax())) == EOS:
            break
        label.append(token)
    return label


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--systems", type=int, default=10, help="about a page and a half")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    network = Checkpoint.load(arguments.checkpoint).network.eval()
    rows = itertools.islice(Corpus(arguments.corpus).rows("validation"), arguments.systems)
    pictures = [
        picture for row in rows for picture in unit_pictures(SystemInput.from_row(row), network.model)
    ]
    usual(network, pictures[0])

    start = time.process_time()
    theirs = [usual(network, picture) for picture in pictures]
    middle = time.process_time()
    ours = decode(
        TorchEngine(network), pictures, [[]] * len(pictures), network.model.target_tokens, DecodeParams()
    )
    slow, fast = middle - start, time.process_time() - middle
    same = sum(result.tokens == label for result, label in zip(ours, theirs, strict=True))
    print(f"{len(pictures)} pictures, {sum(map(len, theirs))} tokens, {same} read alike")
    print(f"CPU seconds: usual {slow:.2f}, ours {fast:.2f}, ratio {slow / fast:.1f}")


if __name__ == "__main__":
    main()
