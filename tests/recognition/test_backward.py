import pytest
import torch
from torch import nn

from rastrum.recognition.model.layers import Convolution
from rastrum.recognition.training.backward import Backward


def gradients(overlapped):
    torch.manual_seed(0)
    body = nn.Sequential(Convolution(1, 4), nn.Dropout(0.3), Convolution(4, 4))
    network = nn.ModuleList([body, nn.Linear(2, 2)])
    body[0].weight.requires_grad_(False)
    backward = Backward(network, overlapped)
    for width in (300, 8, 120, 16, 40, 8):
        backward.start(body(torch.rand(2, 1, 16, width)).relu().mean())
    backward.wait()
    return {name: weight.grad for name, weight in network.named_parameters()} | dict(body.named_buffers())


def test_overlapped_passes_give_the_same_gradients_and_statistics():
    overlapped = gradients(True)
    torch.testing.assert_close(overlapped, gradients(False), rtol=0, atol=0)
    assert overlapped["0.2.weight"].any()
    assert overlapped["0.0.weight"] is overlapped["1.weight"] is None


def test_a_failure_in_a_thread_is_raised():
    backward = Backward(nn.Linear(2, 2), overlapped=True)
    backward.start(torch.zeros(()))
    with pytest.raises(RuntimeError, match="does not require grad"):
        backward.wait()


def test_a_frozen_norm_is_folded_without_changing_its_result():
    torch.manual_seed(0)
    layer, x = Convolution(3, 4), torch.rand(2, 3, 8, 8)
    for values in (layer.norm.weight, layer.norm.bias, layer.norm.running_mean, layer.norm.running_var):
        values.data.uniform_(0.5, 2)

    def result():
        y = layer(x)
        return y, torch.autograd.grad(y.square().sum(), list(layer.parameters()))

    layer.norm.eval()
    folded = result()
    layer.eval()
    torch.testing.assert_close(folded, result(), rtol=1e-4, atol=1e-4)
