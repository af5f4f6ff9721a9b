"""A scripted chat completions server on loopback."""

import base64
import io
import json
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from typing import NamedTuple

from click.testing import CliRunner
from PIL import Image

from rastrum.cli.main import main

SILENCE = object()
HANG_UP = object()


class Response(NamedTuple):
    status: int
    body: object
    headers: tuple = (("Retry-After-Ms", "1"),)


def completion(content, finish="stop", **more):
    message = {"role": "assistant", "content": content, **more}
    return Response(200, {"choices": [{"message": message, "finish_reason": finish}]})


def failure(status, message="no", **more):
    return Response(status, {"error": {"message": message, **more}})


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def parts(self):
        """Of the last message: strings and pictures."""
        content = self.body["messages"][-1]["content"]
        if isinstance(content, str):
            return [content]
        return [part.get("text") or _picture(part["image_url"]["url"]) for part in content]

    @property
    def text(self):
        return "".join(part for part in self.parts if isinstance(part, str))

    @property
    def pictures(self):
        return [part for part in self.parts if not isinstance(part, str)]


def _picture(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(";base64,")[2])))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        script = self.server.script
        response = script.pop(0) if len(script) > 1 else script[0]
        response = response(request) if callable(response) else response
        if response is SILENCE:
            self.server.closing.wait()
        if response is SILENCE or response is HANG_UP:
            return
        status, body, headers = completion(response) if isinstance(response, str) else response
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in [("Content-Length", str(len(data))), *headers]:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """It answers from `script` in turn, and repeats the last: a text, a Response, or a function of the request."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.requests, server.closing = ["An answer."], [], Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.options = ["--model", "small", "--base-url", server.url]
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
