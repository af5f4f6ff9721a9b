import subprocess
import sys

import pytest
import torch

from rastrum.errors import RastrumError
from rastrum.imaging.degradation import degrade
from rastrum.imaging.scan_recipe import EFFECTS, ScanRecipe, load_scan_recipe


def staves(count=1, space=10):
    """A staff with a stem and a head every four spaces."""
    picture = torch.full((12 * space, 40 * space), 255, dtype=torch.uint8)
    picture[4 * space : 8 * space + 1 : space, 2 * space : -2 * space] = 0
    for x in range(4 * space, 36 * space, 4 * space):
        picture[6 * space : 7 * space, x : x + space] = 0
        picture[3 * space : 7 * space, x + space] = 0
    return picture.repeat(count, 1, 1)


def only(**effects):
    return ScanRecipe(looks={"only": {"effects": effects}})


@pytest.mark.parametrize("name", ["strips", "pages"])
def test_the_seed_alone_decides(name):
    recipe, clean, state = load_scan_recipe(name), staves(12), torch.get_rng_state()
    first, again, other = (degrade(clean, 10, recipe, seed).images for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert len(first.flatten(1).unique(dim=0)) >= 8
    assert torch.equal(clean, staves(12))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("name", EFFECTS)
def test_each_effect_shows_and_survives_its_limits(name):
    low, high, sized = EFFECTS[name]
    size = {"size": 0.3 if name not in ("page_edge", "scribbles") else 2} if sized else {}
    grey = staves(3).clamp(min=20)
    result = degrade(grey, 10, only(**{name: {"amount": high, **size}}), 0).images
    assert (result.float() - grey).abs().max() >= 20
    for shape in ((1, 1, 1), (2, 3, 50)):
        blank = torch.full(shape, 255, dtype=torch.uint8)
        assert degrade(blank, 3, only(**{name: {"amount": low, **size}}), 0).images.shape == shape


def test_points_and_boxes_follow_the_ink():
    page = torch.full((8, 400, 300), 255, dtype=torch.uint8)
    page[:, 90:110, 60:240] = 0
    page[:, 298:302, 198:202] = 0
    recipe = only(
        skew={"amount": [-6, 6]},
        perspective={"amount": 0.1},
        shrink={"amount": [0, 0.2]},
        curve={"amount": [-3, 3]},
        ripple={"amount": 0.5, "size": 20},
        wobble={"amount": 0.1, "size": 2},
    )
    points, boxes = torch.tensor([[200.0, 300]]), torch.tensor([[60.0, 90, 240, 110]])
    moved = degrade(page, 4, recipe, 5, points.expand(8, 1, 2), boxes.expand(8, 1, 4))
    assert (moved.points - points).abs().max() > 10
    for image, (point,), (box,) in zip(*moved, strict=True):
        ink = (image < 128).nonzero().flip(1).float()
        bar, dot = ink[ink[:, 1] < 200], ink[ink[:, 1] >= 200]
        assert (dot.mean(0) + 0.5 - point).abs().max() < 0.8
        assert (torch.cat([bar.amin(0), bar.amax(0) + 1]) - box).abs().max() < 1.5


def test_sizes_follow_each_pictures_staff_space():
    recipe = only(blur={"amount": 1, "size": 0.15})
    fine, coarse = degrade(staves(2), torch.tensor([4.0, 20.0]), recipe, 0).images
    assert torch.equal(fine, degrade(staves(), 4, recipe, 0).images[0])
    assert torch.equal(coarse, degrade(staves(), 20, recipe, 0).images[0])


def test_strips_keep_their_heads_and_dots_and_gain_none():
    clean = staves(100)
    clean[:, 63:67, 56:60] = 0
    places = torch.tensor([[45.0, 65], [58, 65], [68, 65]]).expand(100, 3, 2)  # a head, its dot, paper
    images, points, _ = degrade(clean, 10, load_scan_recipe("strips"), 3, places)
    x, y = points.long().unbind(-1)
    head, dot, paper = images[torch.arange(100)[:, None], y, x].float().T
    assert (head < 0.75 * paper).sum() >= 98
    assert (dot < 0.8 * paper).sum() >= 97


@pytest.mark.parametrize(
    ("effect", "cause"),
    [
        ("blurr: {amount: 1}", "no effect 'blurr'"),
        ("blur: {amount: 1}", "'blur' needs a size"),
        ("skew: {amount: [2, 1]}", r"looks.a.effects.skew.amount.*\[low, high\]"),
        ("skew: {amount: 90}", "between -15 and 15"),
        ("skew: {amount: 1, chance: 2}", "skew.chance"),
    ],
)
def test_a_faulty_recipe_is_named_with_its_cause(tmp_path, effect, cause):
    path = tmp_path / "mine.yaml"
    path.write_text(f"looks: {{a: {{effects: {{{effect}}}}}}}")
    with pytest.raises(RastrumError, match=f"mine.yaml.*{cause}"):
        load_scan_recipe(path)


def test_an_unknown_recipe_lists_the_shipped_ones():
    with pytest.raises(RastrumError, match="pages, strips"):
        load_scan_recipe("strip")


def test_reading_a_recipe_needs_no_pytorch():
    code = "import sys, rastrum.imaging.scan_recipe; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
