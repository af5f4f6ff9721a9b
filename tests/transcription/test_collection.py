"""A library's files to a score each. The bookkeeping is tested on scripted readings, and the workers on real ones."""

import csv
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from click.testing import CliRunner

import rastrum
from rastrum.cli.main import main
from rastrum.corpus.tasks import TaskWorkers
from rastrum.errors import RastrumError
from rastrum.layout.detector import Detector
from rastrum.layout.segmentation import segment_page
from rastrum.recognition.reading.decoding import DecodeParams
from rastrum.subprocesses import child_process
from rastrum.transcription.collection import receipts, tasks
from rastrum.transcription.collection.receipts import Receipt
from rastrum.transcription.collection.table import table_bytes
from rastrum.transcription.transcriber import Transcriber
from tests.corpus.servers import dask_cluster
from tests.corpus.test_faults import wait_for
from tests.transcription.scripted import Scripted, solo

LINE = solo("c8 | d8 |")
OUT = Path("out")


@pytest.fixture
def add(air, tmp_path, monkeypatch):
    """Puts the air's page into the library under these names."""
    monkeypatch.chdir(tmp_path)

    def put(*names, like="page 1.png"):
        for name in names:
            Path("library", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(air / like, Path("library", name))

    return put


@pytest.fixture(scope="module")
def networks():
    detector, layouts = Detector(), {}

    def segment(image, _):
        if image.shape not in layouts:
            layouts[image.shape] = segment_page(image, detector)
        return layouts[image.shape]

    return {"detector": detector, "segment": segment}


@pytest.fixture
def script(monkeypatch, networks, add):
    """Jobs run in this process and read `readings`; `read` lists their files."""
    state, read_scores = SimpleNamespace(readings=[LINE], read=[], meanwhile=lambda: None), tasks.read_scores

    def reading(sources, *more):
        state.read.append(os.path.relpath(sources[0], "library"))
        state.meanwhile()
        return read_scores(sources, *more)

    monkeypatch.setattr(TaskWorkers, "call", lambda _, function, *given, seconds: function(*given))
    monkeypatch.setattr(tasks, "_transcriber", lambda _: Transcriber(Scripted(*state.readings), **networks))
    monkeypatch.setattr(tasks, "read_scores", reading)

    def collect(inputs="library", to="abc", **options):
        """The files that this run read."""
        state.read.clear()
        state.result = rastrum.transcribe_collection(inputs, OUT, to, workers=1, **options)
        return list(state.read)

    state.collect = collect
    return state


def rows():
    with (OUT / "transcribed.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["file"].removeprefix("library/"): row for row in csv.DictReader(file)}


def statuses():
    return {file: row["status"] for file, row in rows().items()}


def scores():
    files = (path for path in OUT.rglob("*") if path.is_file() and path.suffix != ".csv")
    return sorted(str(path.relative_to(OUT)) for path in files if ".rastrum" not in str(path))


def test_each_file_gets_a_score_of_its_own_and_a_row(script, add):
    long, latin = "é" * 125, os.fsdecode(b"caf\xe9")
    add(
        "a/air.png",
        "a/Air.jpg",
        "b/c/air.png",
        "line\nbreak.png",
        f"{long}.png",
        f"{latin}.png",
        ".hidden.png",
    )
    add("cover.png", like="cover.png")
    Path("library/cut.pdf").write_bytes(b"%PDF-1.4")
    result = CliRunner().invoke(main, "transcribe library --each --to abc -o out -j 1")
    names = [
        "a/Air.abc",
        "a/air_2.abc",
        "b/c/air.abc",
        "line\nbreak.abc",
        f"{long[:110]}.abc",
        f"{latin}.abc",
    ]
    assert scores() == sorted(names)
    assert (result.exit_code, result.stdout) == (1, "6 done, 2 failed; see out/transcribed.csv\n")
    assert "Error: library/cover.png: no music was found\n" in result.stderr
    table = rows()
    assert list(table["b/c/air.png"].values())[1:8] == ["done", "b/c/air.abc", "1", "6", "0", "0", ""]
    assert table["cut.pdf"]["failures"].startswith("library/cut.pdf: ")
    assert len(table) == 8
    assert script.collect() == ["cut.pdf"]  # a book without music is not read again


def test_a_folder_can_be_one_score_with_a_bad_page(script, add):
    add("song/1.png", "song/3.png")
    Path("library/song/2.png").symlink_to("gone.png")
    script.readings = [LINE, ""]
    for expected in (["song"], []):
        heard = []
        assert script.collect("library/song", each=False, on_receipt=heard.append) == expected
        assert [own.failures for own in heard] == [["library/song/2.png: No such file or directory"]]
    assert list(rows()["song"].values())[1:7] == ["partly read", "song.abc", "2", "10", "4", "3"]


def test_only_what_changed_is_read_again(script, add, tmp_path):
    add("a.png", "b.png", "c.png")
    assert (len(script.collect()), script.collect(), script.result.skipped) == (3, [], 3)
    os.utime("library/a.png", (0, 0))
    (OUT / "b.abc").unlink()
    with Path("library/c.png").open("ab") as file:
        file.write(b"more")
    assert script.collect() == ["b.png", "c.png"]
    Path("library").rename("moved")
    assert script.collect("moved") == []
    assert (scores(), list(rows())) == (["a.abc", "b.abc", "c.abc"], [f"moved/{n}.png" for n in "abc"])
    with Path("moved/c.png").open("ab") as file:
        file.write(b"more")
    assert (script.collect("moved"), len(scores())) == (["../moved/c.png"], 3)


def test_other_options_and_weights_are_read_again(script, add):
    add("a.png")
    Path("own.npz").write_text("one")
    changes = {"review": True, "pages": "1", "params": DecodeParams(beam_size=2), "model": "own.npz"}
    for count in range(len(changes) + 1):
        options = dict(list(changes.items())[:count])
        assert (script.collect(**options), script.collect(**options)) == (["a.png"], [])
    Path("own.npz").write_text("two")
    assert script.collect(**options) == ["a.png"]
    assert script.collect(to="midi") == ["a.png"]
    assert scores() == ["a.abc", "a.mid", "a.review.html"]
    assert script.collect(**options) == []  # another format has cost it no review page


def test_a_review_page_goes_with_its_score_also_after_a_failure(script, add):
    add("a.png")
    script.collect(review=True)
    Path("library/a.png").write_bytes(b"cut")
    result = CliRunner().invoke(main, "transcribe library --each --to abc -o out --review")
    assert ("proofread" in result.stderr, scores()) == (False, ["a.abc", "a.review.html"])
    add("a.png")
    script.collect()
    assert scores() == ["a.abc"]


@pytest.mark.parametrize("is_there", [False, True])
def test_a_folder_that_was_absent_or_empty_leaves_no_failed_row(script, add, is_there):
    if is_there:
        Path("library").mkdir()
    script.collect()
    assert statuses() == {"library": "failed"}
    add("library.png")
    script.collect()
    assert (statuses(), scores()) == ({"library.png": "done"}, ["library.abc"])


def test_corrected_boxes_concern_their_own_file(script, add):
    add("a.png", "b.png")
    script.collect()
    Path("boxes.json").write_text(json.dumps({"file": "library/b.png", "systems": []}))
    assert script.collect(boxes="boxes.json") == ["b.png"]


def test_a_persons_work_stays_until_it_is_to_be_overwritten(script, add):
    add("a.png", "b.png", "c.png")
    OUT.mkdir()
    (OUT / "c.abc").write_text("typed in")
    assert script.collect() == ["a.png", "b.png"]
    (OUT / "a.abc").write_text("corrected")
    assert (script.collect(), statuses()["a.png"]) == ([], "done")
    script.readings = [solo("e8 | f8 |")]
    assert script.collect(chords="german") == ["b.png"]
    assert statuses() == {"a.png": "kept", "b.png": "done", "c.png": "kept"}
    assert "a.abc was edited" in rows()["a.png"]["remarks"]
    assert ((OUT / "a.abc").read_text(), scores()) == ("corrected", ["a.abc", "b.abc", "c.abc"])
    assert script.collect(chords="german", overwrite=True) == ["a.png", "c.png"]
    assert [(OUT / f"{name}.abc.1.bak").read_text() for name in "ac"] == ["corrected", "typed in"]
    assert script.collect(chords="german", overwrite=True) == []


def test_a_correction_during_the_reading_stays_too(script, add):
    add("a.png")
    script.collect()
    script.meanwhile = lambda: (OUT / "a.abc").write_text("corrected")
    script.collect(chords="german")
    assert ((OUT / "a.abc").read_text(), statuses()) == ("corrected", {"a.png": "kept"})


def test_a_name_stays_with_its_input(script, add):
    add("one/air.png", "two/air.png")
    script.collect("library/two/air.png")
    Path("library/one/air.png").write_bytes(Path("library/two/air.png").read_bytes() + b"other")
    assert script.collect("library/one/air.png") == ["one/air.png"]
    assert script.collect(["library/one/air.png", "library/two/air.png"]) == []
    assert {file: row["scores"] for file, row in rows().items()} == {
        "one/air.png": "air_2.abc",
        "two/air.png": "air.abc",
    }


def test_pieces_take_no_other_files_name(script, add):
    add("a.png", "a-1.png")
    script.readings = [solo("[M:C]f8 | f8 |]"), solo("[M:3/4]f6 |"), solo("f6 |]")]
    script.collect(split=True)
    assert scores() == ["a-1-1.abc", "a-1-2.abc", "a-1_2.abc", "a-2.abc"]
    script.collect()
    assert scores() == ["a-1.abc", "a.abc"]


@pytest.mark.parametrize("step", ["atomic_write", "write_output"])
def test_a_full_disk_ends_the_run_and_the_next_goes_on(script, add, monkeypatch, step):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device", "out")

    add("a.png")
    script.collect()
    script.readings = [solo("e8 | f8 |")]
    with monkeypatch.context() as patch:
        patch.setattr(receipts if step == "atomic_write" else tasks, step, full)
        with pytest.raises(OSError, match="No space"):
            script.collect(chords="german")
    assert statuses() == {"a.png": "waiting"}
    assert (script.collect(chords="german"), statuses(), scores()) == (
        ["a.png"],
        {"a.png": "done"},
        ["a.abc"],
    )


def test_a_broken_link_is_listed(script, add):
    add("a.png")
    Path("library/b.pdf").symlink_to("gone.pdf")
    script.collect(model="shipped")
    assert rows()["b.pdf"]["failures"] == "library/b.pdf: No such file or directory"


def test_a_file_that_cannot_be_looked_at_costs_only_itself(script, add):
    """As in a folder that may be listed but not entered, which would not stop the superuser."""
    add("a.png")
    Path("library/b.pdf").symlink_to("x" * 300)
    for inputs in ("library", ["library/a.png", "library/b.pdf"]):
        script.collect(inputs)
        assert statuses() == {"a.png": "done", "b.pdf": "failed"}
        assert rows()["b.pdf"]["failures"] == "library/b.pdf: File name too long"


@pytest.mark.parametrize(
    ("sizes", "first_shares"),
    [([1] * 9, [1, 1, 1, 1]), ([99, 1], [4, 4]), ([5, 5], [2]), ([1, 1, 97], [1, 1, 4])],
)
def test_cores_go_to_the_files_by_their_size(add, monkeypatch, sizes, first_shares):
    def job_of(request, job, workers):
        busy.append(job)
        peaks.append(sum(own.cores for own in busy))
        shares[job.receipt.name] = job.cores
        time.sleep(0.2)
        busy.remove(job)
        return tasks.Outcome(job.receipt)

    busy, peaks, shares = [], [], {}
    for number, size in enumerate(sizes):
        Path(f"{number}.pdf").write_bytes(bytes(size))
    monkeypatch.setattr("rastrum.transcription.collection.run.run_job", job_of)
    rastrum.transcribe_collection(".", OUT, workers=4)
    assert ([shares[name] for name in sorted(shares)][: len(first_shares)], max(peaks)) == (first_shares, 4)


def test_a_fault_of_ours_costs_one_file(script, add):
    add("a.png", "b.png")
    script.meanwhile = lambda: 1 / (len(script.read) - 1)
    script.collect()
    assert statuses() == {"a.png": "failed", "b.png": "done"}
    Path("library/a.png").unlink()
    script.collect()
    assert statuses() == {"b.png": "done"}


def test_receipts_of_format_1_open_and_later_ones_are_refused(tmp_path):
    stored = {"format": 1, "file": "a.pdf", "source": "/a.pdf", "name": "a.abc", "status": "partly read"}
    stored |= {"scores": {"a.abc": "0"}, "reviews": [], "pages": 2, "bars": 9, "doubtful_bars": 1}
    stored |= {
        "unread_systems": 0,
        "failures": [],
        "remarks": [],
        "stamp": "1",
        "checksum": "2",
        "settings": "3",
    }
    path = Receipt("a.pdf", "/a.pdf", "a.abc").store(tmp_path).path(tmp_path)
    path.write_text(json.dumps(stored))
    assert {"format": 1, **vars(*receipts.load_receipts(tmp_path))} == stored
    path.write_text(json.dumps(stored)[:-9])
    assert receipts.load_receipts(tmp_path) == []
    path.write_text(json.dumps(stored | {"format": 2}))
    with pytest.raises(RastrumError, match="receipt format 2"):
        receipts.load_receipts(tmp_path)


@pytest.mark.parametrize("name", ["=1+1.pdf", "+a.pdf", "-a.pdf", "@a.pdf", "\t=a.pdf", "007", "1-2", "TRUE"])
def test_names_stay_text_in_a_spreadsheet(name):
    data = table_bytes(
        [Receipt(name, name, name, scores={name: ""}, failures=[f"={name}"], remarks=["Dvořák"])]
    )
    assert data.startswith(b"\xef\xbb\xbf")
    _, row = csv.reader(data.decode().splitlines())
    assert (row[0], row[2], row[-2:]) == (f"./{name}", f"./{name}", [f"'={name}", "Dvořák"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--each --model none.npz", "none.npz: there is no such file"),
        ("--each --timeout 0", "above 0"),
        ("--each --instruments Kazooo", "no instrument"),
        ("--scheduler tcp://127.0.0.1:x", "go with --to or --each"),
    ],
)
def test_a_wrong_request_is_refused_once(add, arguments, cause):
    add("a.png")
    result = CliRunner().invoke(main, f"transcribe library -o out {arguments}")
    assert (bool(result.exit_code), result.stderr.count(cause), OUT.exists()) == (True, 1, False)


def test_a_hang_a_crash_and_ctrl_c_cost_only_their_files(add):
    def reader(pipe):
        """Once a worker has opened `pipe`: the pipe's other end, and that worker."""
        end = Path(pipe).open("wb")  # noqa: SIM115
        (worker,) = [p for p in psutil.Process(run.pid).children() if "rastrum.subprocesses" in p.cmdline()]
        return end, worker

    add("a.png", "b.png")
    for pipe in ("crashes.pdf", "hangs.pdf"):
        os.mkfifo(pipe)
    command = [Path(sys.executable).with_name("rastrum"), "transcribe", "--to", "abc", "-o", OUT, "-j", "1"]
    with child_process(
        [*command, "crashes.pdf", "library/a.png", "hangs.pdf"],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as run:
        for _ in range(2):  # a crash is tried once more
            end, worker = reader("crashes.pdf")
            worker.kill()
            wait_for(lambda worker=worker: not worker.is_running())
            end.close()
        end, worker = reader("hangs.pdf")
        assert scores() == ["a.abc"]
        run.send_signal(signal.SIGINT)
        assert (run.wait(120), worker.is_running()) == (1, False)
        end.close()
    assert statuses() == {"crashes.pdf": "failed", "a.png": "done", "hangs.pdf": "waiting"}
    assert "crashed" in rows()["crashes.pdf"]["failures"]
    result = rastrum.transcribe_collection(["library/a.png", "hangs.pdf"], OUT, "abc", timeout=0.2)
    assert (result.skipped, result.receipts[1].failures) == (
        1,
        ["hangs.pdf: a page took over 0.2 seconds (--timeout)"],
    )


def test_a_cluster_writes_the_same_scores(add, tmp_path):
    add("a/air.png")
    Path("library/empty.pdf").touch()
    with dask_cluster(tmp_path / "elsewhere", 1) as (address, _):
        result = CliRunner().invoke(main, f"transcribe library --each -o out --scheduler {address}")
    assert (result.exit_code, result.stdout) == (1, "1 done, 1 failed; see out/transcribed.csv\n")
    assert result.stderr.count("Error: library/empty.pdf: the file is empty") == 1
    rastrum.transcribe("library/a/air.png").save("here.musicxml")
    assert (OUT / "a/air.musicxml").read_bytes() == Path("here.musicxml").read_bytes()
