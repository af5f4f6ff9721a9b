"""A model's accuracy on a set of questions, without and with our transcription (LEGATO 2, section 4.4)."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path
from random import Random
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

from pydantic import PositiveInt
from tqdm import tqdm

from rastrum.digests import file_checksum
from rastrum.errors import OnError, RastrumError, without_folders
from rastrum.imaging.pages import Page
from rastrum.outputs import OutputFolder
from rastrum.params import or_shipped
from rastrum.recognition.model.exported import SHIPPED
from rastrum.transcription.files import load_transcriber
from rastrum.understanding import prompts
from rastrum.understanding.asking import transcript
from rastrum.understanding.batches import BatchParams, Cache, run_each
from rastrum.understanding.client import Client
from rastrum.understanding.prompts import Message, Part, Picture
from rastrum.understanding.questions import Question, read_questions
from rastrum.understanding.services import JUDGE_KEY, ModelParams, is_hosted

Context = Literal["none", "transcription"]
# unclear: no choice or verdict could be read. unanswered: refused or empty. failed: a request did not get through.
AnswerMark = Literal["right", "wrong", "unclear", "unanswered", "failed"]
MARKS: tuple[AnswerMark, ...] = ("right", "wrong", "unclear", "unanswered", "failed")

# A letter that stands alone. In "A major", "B flat" or "C#4" it is a note.
_LETTER = r"\(?([A-Z])(?=[ \t]*(?:[).:]|, [a-z]|$)|[ \t]+(?:is |because |[-–—(]))"
_STATED = re.compile(
    rf"(?i:answer|choice|option)(?: is)?[ \t]*:?\s*(?i:choice |option )?{_LETTER}", re.MULTILINE
)
_CONCLUDED = re.compile(rf"(?i:answer)(?: is)?[ \t]*:?\s*(?i:choice |option )?{_LETTER}", re.MULTILINE)
_ALONE = re.compile(rf"^[ \t]*{_LETTER}", re.MULTILINE)

RESULTS = "results.json"
ANSWERS = "answers.jsonl"


class AnswerOutcome(NamedTuple):
    id: str
    kind: str
    context: Context
    question: str
    truth: str
    answer: str
    mark: AnswerMark
    remark: str = ""


def chosen_letter(reply: str, choices: Sequence[Part]) -> str | None:
    """The one choice that a reply makes: by its letter, or else by repeating its text."""
    letters = ascii_uppercase[: len(choices)]
    plain = re.sub(r"[*`$}]|\\text\w*\{", "", reply.replace("\\boxed{", " Answer: ")).strip()
    for found in (_CONCLUDED.findall(plain)[-1:], _ALONE.findall(plain), _STATED.findall(plain)):
        if named := set(found) & set(letters):
            return str(named.pop()) if len(named) == 1 else None
    repeated = [
        letter for letter, choice in zip(letters, choices, strict=True) if choice == plain.rstrip(".")
    ]
    return repeated[0] if len(repeated) == 1 else None


def verdict(reply: str) -> AnswerMark:
    words = set(re.findall(r"\b(PASS|FAIL)\b", reply) or [reply.strip("*`. \n").upper()])
    return "right" if words == {"PASS"} else "wrong" if words == {"FAIL"} else "unclear"


def summarise(outcomes: Sequence[AnswerOutcome]) -> dict[str, Any]:
    """For each context, accuracy over all questions: whatever is not marked right counts against it."""
    by_context: dict[str, list[AnswerOutcome]] = defaultdict(list)
    for outcome in outcomes:
        by_context[outcome.context].append(outcome)
    summary: dict[str, Any] = {"contexts": {name: _scores(group) for name, group in by_context.items()}}
    if len(by_context) == 2:
        without, with_ours = (
            {outcome.id for outcome in by_context[name] if outcome.mark == "right"}
            for name in ("none", "transcription")
        )
        gained, lost = len(with_ours - without), len(without - with_ours)
        summary["comparison"] = {"gained": gained, "lost": lost, "p": _sign_test(gained, lost)}
    return summary


def _scores(outcomes: Sequence[AnswerOutcome]) -> dict[str, Any]:
    marks = Counter(outcome.mark for outcome in outcomes)
    asked = Counter(outcome.kind for outcome in outcomes)
    right = Counter(outcome.kind for outcome in outcomes if outcome.mark == "right")
    return {
        "questions": len(outcomes),
        "accuracy": marks["right"] / len(outcomes),
        "interval": _wilson_interval(marks["right"], len(outcomes)),
        **{mark: marks[mark] for mark in MARKS},
        "kinds": {kind: {"questions": asked[kind], "right": right[kind]} for kind in sorted(asked)},
    }


def _wilson_interval(right: int, count: int, z: float = 1.96) -> list[float]:
    centre, reach = right + z**2 / 2, z * math.sqrt(right * (count - right) / count + z**2 / 4)
    return [round(abs(centre + side * reach) / (count + z**2), 4) for side in (-1, 1)]


def _sign_test(gained: int, lost: int) -> float:
    """McNemar's exact test: how often a fair coin would split the changed answers as unevenly."""
    count = gained + lost
    scale = math.lgamma(count + 1) - count * math.log(2)
    tail = (scale - math.lgamma(k + 1) - math.lgamma(count - k + 1) for k in range(min(gained, lost) + 1))
    return min(1.0, 2 * sum(map(math.exp, tail)))


def table(summary: dict[str, Any]) -> str:
    """The summary for a terminal: a column for each context."""
    contexts = summary["contexts"].values()
    rows = [
        ["context", *summary["contexts"]],
        ["accuracy", *(f"{scores['accuracy']:.1%}" for scores in contexts)],
        ["95% interval", *("{:.1%} to {:.1%}".format(*scores["interval"]) for scores in contexts)],
        *([mark, *(str(scores[mark]) for scores in contexts)] for mark in MARKS),
        *(
            [f"  {kind}", *("{right} of {questions}".format(**scores["kinds"][kind]) for scores in contexts)]
            for kind in next(iter(contexts))["kinds"]
        ),
    ]
    width = max(len(row[0]) for row in rows)
    lines = [name.ljust(width) + "".join(cell.rjust(18) for cell in cells) for name, *cells in rows]
    if "comparison" in summary:
        lines.append(
            "The transcription gains {gained} and loses {lost} (p = {p:.2g}).".format(**summary["comparison"])
        )
    return "\n".join(lines)


class RunParams(BatchParams):
    context: Literal["both", "none", "transcription"] = "both"
    limit: PositiveInt | None = None  # a fixed sample, which a higher limit extends
    recogniser: Path | None = None  # in place of the shipped one
    judge: str | None = None  # marks open questions; by default the model itself
    judge_base_url: str | None = None


class _Job(NamedTuple):
    question: Question
    context: Context
    messages: list[Message]

    def outcome(self, answer: str, mark: AnswerMark, remark: str) -> AnswerOutcome:
        asked = self.question
        return AnswerOutcome(
            asked.id, asked.kind, self.context, asked.text, asked.answer, answer, mark, remark
        )


def run_questions(source: Path, output: Path, params: RunParams, on_error: OnError = None) -> dict[str, Any]:
    """Ask, mark, write `results.json` and `answers.jsonl` in the folder `output`, and return the results.

    Replies are cached there, so a second run asks only what is new. A request that fails is marked `failed`, and
    is given to `on_error`.
    """
    folder = OutputFolder(output)
    with ExitStack() as stack:
        client = stack.enter_context(Client(params))
        judge = stack.enter_context(_judge(params))
        questions = _sample(read_questions(source), params.limit)
        cache = stack.enter_context(Cache(output))
        readers: dict[Context, prompts.Transcribe] = {}
        if params.context != "transcription":
            readers["none"] = lambda picture: None
        reader = None
        if params.context != "none":
            readers["transcription"] = reader = _CachedTranscriber(params.recogniser, cache)

        done = run_each(partial(_answer, client, judge, cache), _jobs(questions, readers), params.workers)
        outcomes = []
        for job, result in tqdm(done, "Asking", len(questions) * len(readers), unit=" answers"):
            if isinstance(result, RastrumError) and on_error:
                on_error(RastrumError(f"question {job.question.id}, context {job.context}: {result}"))
            if not isinstance(result, AnswerOutcome):
                result = job.outcome("", "failed", without_folders(str(result), [source]))
            outcomes.append(result)

    results = {
        "source": source.resolve().name,
        "model": client.name,
        "judge": None if all(question.choices for question in questions) else judge.name,
        "settings": params.model_dump(include={"max_tokens", "temperature", "picture_size", "limit"}),
        "pictures_not_transcribed": len(reader.unread) if reader else None,
    } | summarise(outcomes)
    folder.write_json_lines(ANSWERS, (outcome._asdict() for outcome in outcomes))
    folder.write_json(RESULTS, results)
    return results


def _judge(params: RunParams) -> Client:
    """The judge: on the model's server unless it names another, and without the limits on the model's answers."""
    model = params.judge or params.model
    settings = partial(ModelParams, model=model, timeout=params.timeout, retries=params.retries)
    if params.judge_base_url is not None:
        return Client(settings(base_url=params.judge_base_url), JUDGE_KEY)
    return Client(settings(base_url=None if params.judge and is_hosted(params.judge) else params.base_url))


def _sample(questions: list[Question], limit: int | None) -> list[Question]:
    places = list(range(len(questions)))
    Random(0).shuffle(places)
    chosen = [questions[place] for place in sorted(places[:limit])]
    # A missing picture is found before anything is paid for.
    for part in (part for question in chosen for part in [*question.given, *question.choices]):
        if isinstance(part, Picture):
            part.check()
    return chosen


def _jobs(questions: list[Question], readers: dict[Context, prompts.Transcribe]) -> Iterator[_Job]:
    for question in questions:
        for context, reader in readers.items():
            messages = prompts.exam_request(question.given, question.text, question.choices, reader)
            yield _Job(question, context, messages)


def _answer(client: Client, judge: Client, cache: Cache, job: _Job) -> AnswerOutcome:
    question = job.question
    answer, remark = cache.reply(client, job.messages)
    mark: AnswerMark
    if not answer:
        mark = "unanswered"
    elif question.choices:
        letter = chosen_letter(answer, question.choices)
        mark = "right" if letter == question.answer else "wrong" if letter else "unclear"
    elif answer.split() == question.answer.split():
        mark = "right"
    else:
        judged = cache.reply(judge, prompts.judge_request(question.text, question.answer, answer))
        mark = verdict(judged.text)
        if mark == "unclear":
            remark = f"the judge gave no verdict: {judged.text or judged.fault}"
    return job.outcome(answer, mark, remark)


class _CachedTranscriber:
    """Transcribes each picture once for each recogniser."""

    def __init__(self, recogniser: Path | None, cache: Cache) -> None:
        self._transcriber = load_transcriber(recogniser)
        self._cache = cache
        self._identity = [version("rastrum"), file_checksum(or_shipped(recogniser, SHIPPED))]
        self.unread: set[str] = set()  # digests of the pictures in which no music was found

    def __call__(self, picture: Picture) -> str | None:
        abc = self._cache.get([*self._identity, picture.digest], lambda: self._read(picture))
        if abc is None:
            self.unread.add(picture.digest)
        return abc

    def _read(self, picture: Picture) -> str | None:
        try:
            return transcript([Page(Path(picture.name), 1, picture.pixels())], self._transcriber)
        except RastrumError:  # a damaged picture fails again when it is sent, and costs only its questions
            return None
