"""The grid's tables: the paper's Table 4, and the rankings with their intervals beside the paper's."""

from collections import defaultdict
from collections.abc import Iterator

from rastrum.evaluation.omr_ned import Distance, pooled
from rastrum.experiments.grids import markdown_table, paired_gap, ranking_table, with_interval
from rastrum.experiments.quartets.grid import KINDS, TOKENIZATIONS, QuartetRun, Spread, spread

Results = dict[QuartetRun, dict[str, list[Distance]]]  # each test system's errors, by kind of picture
Cell = tuple[str, str, str, str]  # model, unit, tokenization, kind

# The means of the paper's Table 4: Zeus on synthetic and on scanned pictures, then SMT.
_PAPER_COLUMNS = [(network, kind) for network in ("Zeus", "SMT") for kind in KINDS]
_PAPER = {
    "system": {
        "lmxe": (7.3, 10.6, 5.2, 11.3),
        "lmxe-p": (7.8, 11.0, 5.2, 13.0),
        "ekern": (25.2, 29.9, 13.6, 19.9),
        "bekern": (11.9, 16.5, 7.8, 15.3),
        "cabc": (8.6, 12.2, 6.0, 18.5),
        "bpe-256": (15.0, 20.1, 7.6, 13.7),
        "bpe-512": (23.0, 28.7, 9.3, 15.2),
        "bpe-1024": (34.7, 40.6, 10.6, 16.5),
        "bpe-4096": (62.4, 64.7, 13.3, 19.6),
    },
    "staff": {
        "lmxe": (3.6, 5.9, 4.2, 10.4),
        "ekern": (5.5, 7.4, 6.3, 11.5),
        "bekern": (4.0, 6.3, 5.0, 11.7),
        "cabc": (3.8, 6.2, 4.8, 11.4),
        "bpe-256": (4.7, 7.1, 5.9, 12.9),
        "bpe-512": (6.2, 9.4, 7.0, 13.0),
        "bpe-1024": (7.9, 11.7, 8.0, 13.9),
        "bpe-4096": (18.1, 23.3, 10.7, 17.1),
    },
}


def spreads(results: Results) -> dict[Cell, Spread]:
    """Each cell's OMR-NED over the splits."""
    return {cell: spread(list(map(pooled, splits))) for cell, splits in _by_cell(results).items()}


def all_tables(results: Results) -> str:
    """The paper's table, the tokenizations in their order, and staff against system."""
    errors = {cell: [own for split in splits for own in split] for cell, splits in _by_cell(results).items()}
    return "\n".join([results_table(results), *_rankings(errors), *_staff_against_system(errors)])


def _by_cell(results: Results) -> dict[Cell, list[list[Distance]]]:
    cells: dict[Cell, list[list[Distance]]] = defaultdict(list)
    for run, result in results.items():
        for kind, errors in result.items():
            cells[run.model, run.unit, run.tokenization, kind].append(errors)
    return cells


def _paper_figures(unit: str, kind: str) -> dict[str, dict[str, float]]:
    """By network, and then by the title of the tokenization."""
    return {
        f"Paper: {network}": {TOKENIZATIONS[name].title: row[column] for name, row in _PAPER[unit].items()}
        for column, (network, own) in enumerate(_PAPER_COLUMNS)
        if own == kind
    }


def _rankings(errors: dict[Cell, list[Distance]]) -> Iterator[str]:
    columns: dict[tuple[str, str, str], dict[str, list[Distance]]] = defaultdict(dict)
    for (model, unit, name, kind), own in errors.items():
        columns[model, unit, kind][TOKENIZATIONS[name].title] = own
    for (model, unit, kind), column in columns.items():
        if len(column) > 1:
            systems = len(next(iter(column.values())))
            table = ranking_table(["Tokenization", "OMR-NED"], column, _paper_figures(unit, kind))
            yield f"Tokenizations: {model}, {unit}, {systems} {kind} systems, with 95% intervals.\n\n{table}"


def _staff_against_system(errors: dict[Cell, list[Distance]]) -> Iterator[str]:
    rows = []
    for (model, unit, name, kind), system in errors.items():
        if unit == "system" and (staff := errors.get((model, "staff", name, kind))):
            title = TOKENIZATIONS[name].title
            # On one staff, the paper makes no difference between LMXE and LMXE-P.
            paper = zip(*(_paper_figures(own, kind).values() for own in ("staff", "system")), strict=True)
            rows.append(
                [f"{model}, {title}, {kind}", *map(with_interval, (staff, system)), paired_gap(staff, system)]
                + [f"{staves.get(title, staves['LMXE'])}; {systems[title]}" for staves, systems in paper]
            )
    if rows:
        heads = ["Run", "Staff", "System", "System minus staff", "Paper: Zeus", "Paper: SMT"]
        yield f"Staff against system, with 95% intervals.\n\n{markdown_table(heads, rows)}"


def results_table(results: Results) -> str:
    """The paper's Table 4: OMR-NED for each tokenization, model, unit and kind of picture."""
    cells = spreads(results)
    splits = len({run.split for run in results})
    columns = [
        (model, unit, kind)
        for unit in ("system", "staff")
        for model in dict.fromkeys(run.model for run in results)
        for kind in KINDS
        if any((model, unit, name, kind) in cells for name in TOKENIZATIONS)
    ]

    def entry(name: str, model: str, unit: str, kind: str) -> str:
        if not (own := cells.get((model, unit, name, kind))):
            return "—"
        rivals = {other: cells.get((model, unit, other, kind)) for other in TOKENIZATIONS}
        better = [TOKENIZATIONS[other] for other, rival in rivals.items() if rival and rival.mean < own.mean]
        text = f"{own}" if own.splits == splits else f"{own}, {own.splits} of {splits} splits"
        text = text if any(other.format == TOKENIZATIONS[name].format for other in better) else f"**{text}**"
        return text if better else f"<u>{text}</u>"

    heads = [f"{model}, {'part' if unit == 'staff' else unit}, {kind}" for model, unit, kind in columns]
    rows = [
        [tokenization.format, tokenization.title, *(entry(name, *column) for column in columns)]
        for name, tokenization in TOKENIZATIONS.items()
        if any(run.tokenization == name for run in results)
    ]
    return (
        f"OMR-NED in per cent: mean (standard deviation) over {splits} splits. Lower is better. In each column, "
        f"each format's best is bold and the best of all is underlined.\n\n"
        f"{markdown_table(['Format', 'Tokenization', *heads], rows)}"
    )
