"""For the commands that send pages to a vision-language model."""

from collections.abc import Callable
from pathlib import Path

import click

recogniser_option = click.option(
    "--recogniser", type=Path, help="A trained recogniser, in place of the shipped one."
)
workers_option = click.option("--workers", type=int, help="Requests at a time.  [default: 4]")

_OPTIONS = (
    click.option(
        "--model",
        metavar="NAME",
        help="openai:NAME, gemini:NAME or anthropic:NAME, with the key in OPENAI_API_KEY, GEMINI_API_KEY or "
        "ANTHROPIC_API_KEY; or a model at --base-url. Without it, nothing is sent.",
    ),
    click.option(
        "--base-url",
        metavar="URL",
        help="An OpenAI-compatible server, such as http://localhost:8000/v1. Its key, if any, is RASTRUM_API_KEY.",
    ),
    click.option("--timeout", type=float, help="Seconds to wait for each attempt.  [default: 180]"),
    click.option("--retries", type=int, help="After a time-out, rate limit or server fault.  [default: 4]"),
    click.option("--max-tokens", type=int, help="Of an answer.  [default: the server's]"),
    click.option("--temperature", type=float, help="[default: the server's]"),
    click.option("--picture-size", type=int, help="Pixels on the longer side, at most.  [default: 2000]"),
)


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
