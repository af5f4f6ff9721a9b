"""The time and memory of every command and every function of the Python API, on a small and a large input.

    python benchmarks/commands.py SCANS SCORES [--books FOLDER] [--only PATTERN...] [--size small|large] [--keep DIR]

SCANS holds at least ten one-page NAME.pdf beside NAME.musicxml, in any folders; SCORES holds at least 40 scores. Each
case starts cold, as a process of its own, on two cores. Memory is the peak of all its processes together. Downloads and
language models are served at once from this process, so only Rastrum's own work is timed. Linux only.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import ExitStack, chdir
from fnmatch import fnmatchcase
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import psutil
from build_runs import RASTRUM, measure
from command_cases import CASES, SIZES, lay_out

import rastrum
from rastrum.cli.main import main as program
from rastrum.subprocesses import child_process

_ANSWER = "X:1\nL:1/4\nK:C\nCDEF|"


class StandIn(SimpleHTTPRequestHandler):
    """Serves files, and gives one answer to every chat."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"message": {"role": "assistant", "content": _ANSWER}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Runs:
    """The cases of one size. Each runs once, after those that it needs."""

    def __init__(
        self, folder: Path, values: dict[str, object], servers: ExitStack, smaller: "Runs | None"
    ) -> None:
        self._folder, self._values, self._servers = folder, values, servers
        self._results: dict[str, str] = {}
        self._smaller = smaller
        self.failed = False

    def result(self, name: str) -> str:
        if self._smaller and not CASES[name].input:  # it has one size, and the larger cases find its output
            return self._smaller.result(name)
        if name not in self._results:
            case = CASES[name]
            for earlier in case.after:
                self.result(earlier)
            line = case.line.format(**self._values)
            in_python = name.startswith(("import ", "rastrum."))
            command = (
                [sys.executable, "-c", f"import rastrum\n{line}"]
                if in_python
                else [RASTRUM, *shlex.split(line)]
            )
            try:
                with chdir(self._folder / case.inside):
                    figures = (
                        self._serve(command) if name == "annotate serve" else _timed(command, case.status)
                    )
            except (SystemExit, FileNotFoundError) as failure:
                print(failure, file=sys.stderr)
                figures, self.failed = "failed | | ", True
            self._results[name] = f"{case.input.format(**self._values)} | {figures}"
        return self._results[name]

    def _serve(self, command: list[object]) -> str:
        """Until it answers. It goes on running, for the commands that need it."""
        start = time.perf_counter()
        process = self._servers.enter_context(child_process(command, stdout=subprocess.PIPE))
        if not process.stdout.readline():
            sys.exit("Label Studio did not start")
        self._servers.callback(lambda: (process.terminate(), process.wait()))
        tree = [own := psutil.Process(process.pid), *own.children(recursive=True)]
        cpu, memory = sum(sum(p.cpu_times()[:4]) for p in tree), sum(p.memory_info().rss for p in tree)
        return _figures(time.perf_counter() - start, cpu, memory)


def _timed(command: list[object], status: int) -> str:
    usage = measure([command], min(2, len(os.sched_getaffinity(0))), watch_memory=True, status=status)
    return _figures(usage.wall, usage.cpu, usage.total_bytes)


def _figures(wall: float, cpu: float, memory: int) -> str:
    return f"{wall:.2f} | {cpu:.2f} | {memory / 1e6:.0f}"


def _untimed() -> set[str]:
    groups = {
        name: getattr(program.get_command(None, name), "commands", [""])
        for name in program.list_commands(None)
    }
    commands = {f"{name} {word}".strip() for name, words in groups.items() for word in words}
    return commands.union(f"rastrum.{name}" for name in dir(rastrum) if name.islower()) - set(CASES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scans", type=Path)
    parser.add_argument("scores", type=Path)
    parser.add_argument(
        "--only", nargs="+", default=["*"], metavar="PATTERN", help="such as 'jazz*' or 'rastrum.*'"
    )
    parser.add_argument(
        "--books", type=Path, metavar="FOLDER", help="PDFs to join into the long one; by default SCANS"
    )
    parser.add_argument("--size", choices=SIZES)
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="a new folder to work in, which is left there"
    )
    options = parser.parse_args()
    picked = [name for name in CASES if any(fnmatchcase(name, own) for own in options.only)]
    if missing := _untimed():
        sys.exit(f"command_cases.py lacks {', '.join(sorted(missing))}")
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY", "RASTRUM_API_KEY"):
        os.environ.pop(name, None)  # the user's own server is left alone

    with ExitStack() as resources:
        root = (options.keep or Path(resources.enter_context(TemporaryDirectory()))).resolve()
        server = resources.enter_context(
            ThreadingHTTPServer(("127.0.0.1", 0), partial(StandIn, directory=root))
        )
        Thread(target=server.serve_forever, daemon=True).start()
        sizes = []
        for name in [options.size] if options.size else SIZES:
            values = lay_out(
                root / name, SIZES[name], options.scans, options.scores, options.books or options.scans
            )
            values |= {"name": name, "server": f"http://127.0.0.1:{server.server_port}"}
            sizes.append(Runs(root / name, values, resources, next(iter(sizes), None)))
        print("command" + " | input | s | CPU s | MB" * len(sizes))
        for name in picked:
            results = (runs.result(name) for runs in (sizes if CASES[name].input else sizes[:1]))
            print(name, *results, sep=" | ", flush=True)
    sys.exit(any(runs.failed for runs in sizes))


if __name__ == "__main__":
    main()
