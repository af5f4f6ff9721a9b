"""The manual's examples run, page by page and in order, and its links lead somewhere."""

import os
import re
import shutil

import pytest
from PIL import Image
from ruamel.yaml import YAML

import rastrum
from rastrum.corpus.build_params import BuildParams
from rastrum.engraving.style_recipe import StyleRecipe
from rastrum.params import parse_params
from rastrum.recognition.model.exported import SHIPPED
from rastrum.recognition.training.train_params import TrainParams
from rastrum.tokenization.tokenizer import TokenizerParams
from rastrum.understanding import services
from rastrum.workspaces import init_workspace
from tests.corpus.scores import build, write_tunes
from tests.experiments.jazz.sheets import release_row, write_release
from tests.manual import ROOT, examples, run_command
from tests.understanding.server import serving

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# test_plugins runs the page that needs its own package installed.
RUN_HERE = [page for page in PAGES if examples(page) and page.stem != "extending"]
OLIMPIC = "olimpic-1.0-scanned/samples/1"
SECTIONS = {"build": BuildParams, "tokenizer": TokenizerParams, "train": TrainParams}


@pytest.fixture(scope="module")
def workspace(air, tmp_path_factory):
    """The files that the examples name. Every page of music is the same short air."""
    folder = tmp_path_factory.mktemp("manual")
    init_workspace(folder)
    (folder / "params.yaml").write_text("detector: {pages: 2, held_out_pages: 2, epochs: 1, batch: 2}")
    for name in (
        "scans",
        "photos",
        "pages",
        "more",
        "outputs/recogniser",
        "outputs/detector",
        "outputs/chosen",
        OLIMPIC,
    ):
        (folder / name).mkdir(parents=True)
    page, cover = (Image.open(air / name) for name in ("page 1.png", "cover.png"))
    for name in (
        "page1.jpg",
        "page2.jpg",
        "photos/page1.jpg",
        "sample.png",
        "pages/air.png",
        f"{OLIMPIC}/p1-s1.png",
    ):
        page.save(folder / name)
    for name in "scan", "a", "b", "sonata", "song", "hymns", "scans/op44", "pages/air":
        page.copy().save(folder / f"{name}.pdf")
    for name in "book.pdf", "album.pdf":
        cover.copy().save(folder / name, save_all=True, append_images=[cover, page, page, *[cover] * 8])
    score = rastrum.load(air / "air.abc")
    score.breaks = rastrum.transcribe(page).score.breaks
    scores = ("song.mxl", "quartet.mxl", "first.mxl", "second.mxl", "sonata.krn", "tunes.abc", "more/air.abc")
    for name in *scores, "sample.musicxml", "pages/air.musicxml", "scans/op44.musicxml":
        rastrum.save(score, folder / name)
    rastrum.save(score, folder / OLIMPIC / "p1-s1.musicxml")
    (folder / "olimpic-1.0-scanned/samples.test.txt").write_text("samples/1/p1-s1")
    shutil.copy(SHIPPED, folder / "recogniser.npz")
    shutil.copy(SHIPPED, folder / "outputs/recogniser/model.pt")
    shutil.copy(SHIPPED, folder / "outputs/chosen/recogniser.model")
    shutil.copy(ROOT / "src/rastrum/layout/detector.onnx", folder / "outputs/detector")
    shutil.copy(ROOT / "src/rastrum/lettering/reader.onnx", folder / "outputs")
    write_release(
        folder / "JAZZMUS", [release_row(title)[0] for title in ("Ash", "Birch", "Cob", "Dune", "Elm")]
    )
    tunes = write_tunes(folder / "data/starter", range(8))
    build(folder / "data/corpus", tunes, validation_share=0.3, test_share=0.3)
    return folder


@pytest.fixture
def chat_url(monkeypatch):
    """A server on loopback that stands for every model, so that no example reaches a real one."""
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_BASE_URL", "_PROXY")):
            monkeypatch.delenv(name)
    with serving() as server:
        server.script[:] = ["```abc\nX:1\nK:C\nC8|]\n```\nA"]
        for name, known in services.PROVIDERS.items():
            monkeypatch.setitem(services.PROVIDERS, name, known._replace(url=server.url))
            monkeypatch.setenv(f"{name.upper()}_API_KEY", "made-up-key")
        yield server.url


def check_settings(text):
    values = YAML(typ="safe").load(text)
    if "families" in values:
        parse_params(StyleRecipe, values, "the example")
    else:
        for section, own in values.items():
            parse_params(SECTIONS[section], own, "the example")


@pytest.mark.parametrize("page", RUN_HERE, ids=lambda page: page.stem)
def test_the_examples_run(page, workspace, chat_url, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "workspace"))
    if "rastrum build " in "".join(text for _, text in examples(page)):
        shutil.rmtree("data/corpus")
    for language, text in examples(page):
        if language == "python":
            exec(text.replace("http://localhost:11434/v1", chat_url), {"__name__": "example"})
        elif language == "yaml":
            check_settings(text)
        else:
            for line in text.replace("\\\n", "").splitlines():
                run_command(line)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "annotation/README.md"]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    patterns = (
        "*.yaml",
        "src/**/*.py",
        "src/**/*.md",
        "scripts/*/*.py",
        "pipelines/*/*.yaml",
        "transforms/*/*",
    )
    for file in (file for pattern in patterns for file in ROOT.glob(pattern)):
        named = re.findall(r"docs/[\w-]+\.md", file.read_text())
        broken += [f"{file.name}: {name}" for name in named if not (ROOT / name).exists()]
    assert not broken, "\n".join(broken)
