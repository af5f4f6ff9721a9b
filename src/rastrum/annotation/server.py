"""A Label Studio of one's own: installed in its own environment, and reachable from this machine only."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from filelock import FileLock, Timeout
from platformdirs import user_cache_path
from pydantic import BaseModel, ValidationError
from tqdm import tqdm
from uv import find_uv_bin

from rastrum.errors import RastrumError
from rastrum.outputs import atomic_write
from rastrum.subprocesses import child_process

VERSION = "1.23.2"
_HOST = "127.0.0.1"
_START_SECONDS = 600
_POLL_SECONDS = 0.2
_DATABASE = "label_studio.sqlite3"
# Its own program, but for the garbage collector: see `rastrum.garbage`.
_MAIN = "import gc; gc.set_threshold(50_000); from label_studio.server import main; main()"
_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
}


class Login(BaseModel):
    url: str
    username: str
    password: str
    token: str


@dataclass(frozen=True)
class Server:
    login: Login
    process: "subprocess.Popen[bytes]"
    log: Path


def login_file(folder: Path) -> Path:
    return folder / ".server" / "login.json"


def _read_login(folder: Path) -> Login | None:
    """How to reach the server of the annotation folder, if one was ever started there."""
    path = login_file(folder)
    try:
        return Login.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError as error:
        raise RastrumError(f"{path}: not a login file: {error.errors()[0]['msg']}") from error


def running_login(folder: Path) -> Login:
    """The login of the server that runs on `folder`. Once it stops, its port may be anyone's, and gets no token."""
    if login := _read_login(folder):
        try:
            with _lock(folder).acquire(timeout=0):
                pass
        except Timeout:
            return login
    raise RastrumError(
        f"{folder}: no Label Studio is running; start `rastrum annotate serve`, or give --url and --token"
    )


def install() -> Path:
    """The folder of Label Studio's environment. Its pinned libraries would clash with ours."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    home = user_cache_path("rastrum", ensure_exists=True) / f"label-studio-{VERSION}-python-{python}"
    finished = home / "installed"
    with FileLock(f"{home}.lock"):
        if not (finished.exists() and (home / "bin" / "python").exists()):
            tqdm.write(f"Installing Label Studio {VERSION} into {home}", file=sys.stderr)
            for step in (
                ["venv", "--clear", "--python", sys.executable, str(home)],
                ["pip", "install", "--python", str(home), f"label-studio=={VERSION}"],
            ):
                done = subprocess.run([find_uv_bin(), *step], cwd=home.parent, capture_output=True, text=True)
                if done.returncode:
                    raise RastrumError(
                        f"{home}: cannot install Label Studio: {' '.join(done.stderr.split())}"
                    )
            finished.touch()
        if not (home / _DATABASE).exists():
            _make_empty_database(home)
    return home


def _program(environment: Path) -> list[str]:
    return [str(environment / "bin" / "python"), "-P", "-c", _MAIN]


def _make_empty_database(environment: Path) -> None:
    """Its 200 migrations take half a minute, so they run once, and each new folder starts from a copy."""
    tqdm.write("Preparing Label Studio's database", file=sys.stderr)
    with TemporaryDirectory(dir=environment) as scratch:
        made = Path(scratch, _DATABASE)
        # Whatever database the user's variables name is not touched.
        settings = _SETTINGS | {"LABEL_STUDIO_BASE_DATA_DIR": scratch, "HOME": scratch}
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        with child_process([*_program(environment), "version"], env=settings, cwd=scratch, **quiet) as child:
            if child.wait() == 0:  # else the server's own start says why in its log
                made.rename(environment / _DATABASE)


@contextmanager
def serve(folder: Path, port: int = 8080) -> Iterator[Server]:
    """Run Label Studio, with its database under `folder`, until the block ends. Port 0 takes a free one."""
    home = login_file(folder).parent.absolute()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / ".gitignore").write_text("*\n")
    log = home / "server.log"
    with _sole_server(folder), log.open("wb") as output:
        environment = install()
        port = _free_port(port)
        if (environment / _DATABASE).exists() and not (home / _DATABASE).exists():
            with (environment / _DATABASE).open("rb") as empty, atomic_write(home / _DATABASE) as file:
                shutil.copyfileobj(empty, file)
        login = _store_login(folder, f"http://{_HOST}:{port}")
        # Secrets go by the environment, since other users can read a command line.
        settings = _SETTINGS | {
            "LABEL_STUDIO_BASE_DATA_DIR": str(home),
            "LABEL_STUDIO_USERNAME": login.username,
            "LABEL_STUDIO_PASSWORD": login.password,
            "LABEL_STUDIO_USER_TOKEN": login.token,
            "LABEL_STUDIO_PORT": str(port),
            "ALLOWED_HOSTS": f"{_HOST},localhost",
        }
        command = [
            *_program(environment),
            "start",
            "--no-browser",
            "--internal-host",
            _HOST,
            "--enable-legacy-api-token",
        ]
        with child_process(
            command, env=os.environ | settings, cwd=home, stdout=output, stderr=output
        ) as child:
            server = Server(login, child, log)
            _await_health(server)
            yield server


def _lock(folder: Path) -> FileLock:
    return FileLock(login_file(folder).with_name("lock"))


@contextmanager
def _sole_server(folder: Path) -> Iterator[None]:
    try:
        held = _lock(folder).acquire(timeout=0)
    except Timeout as error:
        raise RastrumError(f"{folder}: a Label Studio is already running on this folder") from error
    with held:
        yield


def _free_port(port: int) -> int:
    # Given a busy port, Label Studio would move on silently, and our token would go to a stranger.
    try:
        with socket.create_server((_HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise RastrumError(
            f"port {port}: {os.strerror(error.errno or 0)}; choose another with --port"
        ) from error


def _store_login(folder: Path, url: str) -> Login:
    login = _read_login(folder) or Login(
        url=url,
        username="admin@localhost.localdomain",
        password=secrets.token_hex(12),
        token=secrets.token_hex(20),
    )
    login.url = url
    with atomic_write(login_file(folder)) as file:
        Path(file.name).chmod(0o600)  # before it holds the password
        file.write(login.model_dump_json(indent=2).encode())
    return login


def _await_health(server: Server) -> None:
    for _ in tqdm(
        range(round(_START_SECONDS / _POLL_SECONDS)),
        "Starting Label Studio",
        bar_format="{desc}: {elapsed}",
        leave=False,
    ):
        if server.process.poll() is not None:
            break
        try:
            httpx.get(f"{server.login.url}/health", trust_env=False).raise_for_status()
        except httpx.HTTPError:
            time.sleep(_POLL_SECONDS)
        else:
            return
    raise RastrumError(f"{server.log}: Label Studio did not start; this log says why")
