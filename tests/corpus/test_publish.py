import base64
import hashlib
import json
import os
import shutil
import subprocess

import fsspec
import pytest

from rastrum.corpus.publish import publish_corpus
from rastrum.corpus.schema import Corpus
from rastrum.errors import RastrumError
from tests.corpus.scores import RASTRUM, build, contents, shard_times, write_tunes
from tests.corpus.servers import Handler, serving

STALE = "data/train-0123456789abcdef.parquet"


def test_a_cut_off_copy_resumes_and_replaces_only_old_shards(corpus, tmp_path, monkeypatch):
    target = tmp_path / "target"
    (target / "data").mkdir(parents=True)
    for path in (target / STALE, target / "data" / "mine.txt", corpus / "private.txt"):
        path.write_text("x")
    copies = []

    def copy_twice(shard, copy, _):
        copies.append(copy.write(shard.read()))
        if len(copies) > 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", copy_twice)
        with pytest.raises(KeyboardInterrupt):
            publish_corpus(corpus, str(target))
    assert not (target / "manifest.json").exists()
    files = Corpus(corpus).manifest["files"]
    assert publish_corpus(corpus, str(target)) == len(files) - 2
    assert contents(target) == contents(corpus)
    there = {str(path.relative_to(target)) for path in target.rglob("*") if path.is_file()}
    assert there == {*files, "README.md", "manifest.json", "rejects.jsonl", "data/mine.txt"}


def test_to_and_from_an_fsspec_url(built, tmp_path):
    assert publish_corpus(built, "memory://published") > 0
    assert publish_corpus(built, "memory://published") == 0
    publish_corpus("memory://published", str(tmp_path))
    assert contents(tmp_path) == contents(built)
    card = fsspec.filesystem("memory").cat("/published/README.md").decode()
    assert all(part in card for part in ("## Schema", "CC0-1.0", "## How to reproduce"))


def test_only_an_earlier_version_of_the_corpus_is_replaced(built, tmp_path):
    source, other, target = write_tunes(tmp_path / "others", [50]), tmp_path / "other", tmp_path / "target"
    for seed in (0, 1):
        build(other, source, seed=seed)
        assert publish_corpus(other, str(target)) == 2
    with pytest.raises(RastrumError, match="a corpus of other scores, such as others/tune50"):
        publish_corpus(built, str(target))
    assert contents(target) == contents(other)
    publish_corpus(built, str(target), replace=True)
    assert shard_times(target).keys() == shard_times(built).keys()


def test_damage_stops_it_before_anything_is_written(corpus, tmp_path):
    first, second = Corpus(corpus).shards()[:2]
    first.write_bytes(first.read_bytes()[::-1])
    second.unlink()
    with pytest.raises(RastrumError, match=f"{first.name}: its checksum.*\n.*{second.name}: missing"):
        publish_corpus(corpus, str(tmp_path / "target"))
    assert not (tmp_path / "target").exists()


def test_a_work_in_two_splits_is_found(corpus):
    manifest = Corpus(corpus).manifest
    name = str(Corpus(corpus).shards("test")[0].relative_to(corpus))
    shutil.copyfile(corpus / name, corpus / STALE)
    manifest["files"][STALE] = manifest["files"][name] | {"split": "train"}
    (corpus / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(RastrumError, match=r"work \w+ is in test and train"):
        publish_corpus(corpus, "memory://unused")


class Hub(Handler):
    """The few calls of the Hub's API that publishing makes."""

    def get(self):
        if "/tree/" in self.path:
            tree = [
                {"type": "file", "path": name, "size": len(data), "oid": "0"}
                | {"lfs": {"size": len(data), "oid": hashlib.sha256(data).hexdigest(), "pointerSize": 1}}
                for name, data in self.server.files.items()
            ]
            self.reply(200, json.dumps(tree).encode())
        else:
            data = self.server.files.get(self.path.partition("/resolve/main/")[2], b"{}")
            self.reply(200, data, dict.fromkeys(["ETag", "X-Repo-Commit"], hashlib.sha1(data).hexdigest()))

    def post(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = {"url": f"{self.server.url}/datasets/ada/systems", "commitOid": "0" * 40}
        answer["commitUrl"] = f"{answer['url']}/commit/0"
        if self.path.endswith("/create"):
            self.server.created = json.loads(body)
        elif "/preupload/" in self.path:
            files = json.loads(body)["files"]
            answer = {"files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in files]}
        elif "/commit/" in self.path:
            if self.server.commits_left == 0:
                return self.reply(400)
            self.server.commits_left -= 1
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    self.server.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del self.server.files[line["value"]["path"]]
        return self.reply(200, json.dumps(answer).encode())


def test_to_a_hub_privately_and_resuming(built, tmp_path):
    with serving(Hub, files={STALE: b"old", "LICENSE": b"mine"}, commits_left=1) as hub:
        settings = {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(tmp_path),
            "HF_TOKEN": "test",
            "HF_HUB_OFFLINE": "0",
        }

        def publish(corpus=built):
            command = [RASTRUM, "publish", corpus, "hf://datasets/ada/systems"]
            environment = os.environ | settings | {"no_proxy": "127.0.0.1"}
            return subprocess.run(command, env=environment, capture_output=True, text=True)

        cut_off = publish()
        assert cut_off.returncode == 1
        assert "Error: hf://datasets/ada/systems" in cut_off.stderr
        hub.commits_left = 1
        assert "0 shards were sent" in publish().stdout
        names = [*Corpus(built).manifest["files"], "README.md", "manifest.json", "rejects.jsonl"]
        assert hub.files == {name: (built / name).read_bytes() for name in names} | {"LICENSE": b"mine"}
        assert hub.created.get("private") or hub.created["visibility"] == "private"
        build(tmp_path / "other", write_tunes(tmp_path / "others", [50]))
        assert "a corpus of other scores" in publish(tmp_path / "other").stderr
        hub.files["README.md"] = b"My own card"
        assert "README.md: not Rastrum's" in publish().stderr
