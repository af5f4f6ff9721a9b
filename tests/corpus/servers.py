"""Loopback servers for the tests of downloading and publishing."""

import sys
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import psutil

from rastrum.subprocesses import child_process


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.get()

    def do_HEAD(self):
        self.get()

    def do_POST(self):
        self.post()

    def reply(self, status, body=b"", headers=None, cut_at=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:cut_at])

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, **state):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(state, url=f"http://127.0.0.1:{server.server_port}")
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def dask_cluster(folder, count):
    """A scheduler and `count` workers on loopback, which run in `folder`. Gives its address and their processes."""
    from distributed import Client

    folder.mkdir(exist_ok=True)
    address_file = str(folder / "scheduler.json")
    common = ["--scheduler-file", address_file, "--host", "127.0.0.1", "--no-dashboard"]
    common += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common]
            return psutil.Process(stack.enter_context(child_process(command, cwd=folder)).pid)

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(count)]
        with Client(scheduler_file=address_file, timeout=200) as client:
            client.wait_for_workers(count)
            address = client.scheduler.address
        yield address, workers
