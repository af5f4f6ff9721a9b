from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional

from rastrum.recognition.model.network import CTC_BLANK
from rastrum.recognition.training.losses import ctc_loss


@pytest.mark.parametrize(
    "voices",
    [
        [[7, 9, 9, 30], [12], []],
        [[], []],
        [[7, 7, 7, 7], [7, 8, 7, 8, 7, 8], [7, 8, 9, 10, 11, 12, 13]],  # only the second fits six frames
    ],
)
def test_ctc_on_a_batch_s_own_tokens_equals_that_on_the_whole_vocabulary(voices):
    logits = torch.randn(len(voices), 6, 40, generator=torch.Generator().manual_seed(1), requires_grad=True)
    lengths = list(map(len, voices))
    padded = torch.tensor([voice + [CTC_BLANK] * (8 - len(voice)) for voice in voices])
    ours = ctc_loss(logits.log_softmax(2), SimpleNamespace(first_voices=padded, first_voice_lengths=lengths))
    whole = functional.ctc_loss(
        logits.log_softmax(2).transpose(0, 1), padded, [6] * len(voices), lengths, CTC_BLANK, "sum", True
    )
    torch.testing.assert_close(ours, whole)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, whole)))
