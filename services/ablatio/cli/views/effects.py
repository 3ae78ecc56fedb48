"""A factorial's effects, the clearest first, and its cell means."""

from collections.abc import Sequence

from rich.table import Column

from ablatio.cli.terminal import figures, heading, out, styled, table
from ablatio.formatting import count
from ablatio.method.results import Effect, ModelResult
from ablatio.method.scoring.effects import clearest_first, is_clear

MOST_EFFECTS_SHOWN = 10
MOST_CELLS_SHOWN = 16
WIDTH_OF_A_MEAN = 20


def show_effects(model: ModelResult, all_effects: bool) -> None:
    heading(model.model, f"{count(model.missing, 'call')} missing" if model.missing else "")
    effects = clearest_first(model.effects)
    shown = effects if all_effects else [e for e in effects if e.estimate][:MOST_EFFECTS_SHOWN]
    out.print(_summary(effects, len(shown)))
    for reason in dict.fromkeys(effect.reason for effect in shown if effect.reason):
        out.print(reason, style="yellow")
    if shown:
        out.print()
        _show_table(shown)
        if all_effects or len(model.cells) <= MOST_CELLS_SHOWN:
            _show_cells(model, list(dict.fromkeys(effect.measure for effect in shown)))


def _summary(effects: Sequence[Effect], shown: int) -> str:
    sentences = [f"{count(len(effects), 'effect')} examined."]
    if with_interval := sum(effect.low is not None for effect in effects):
        clear = sum(map(is_clear, effects))
        sentences.append(
            f"The 95% interval excludes zero (*) for {clear:,}; "
            f"by chance alone it would for up to about {with_interval * 0.05:.0f}."
        )
    if effects and not shown:
        sentences.append("All of them are zero.")
    elif shown < len(effects):
        sentences.append(f"The clearest {shown} follow; `results --all` has every one.")
    return " ".join(sentences)


def _show_table(effects: Sequence[Effect]) -> None:
    names = (Column(header, overflow="fold") for header in ("Measure", "Factor"))
    rows = table(*names, figures("Effect"), figures("95% interval"), "")
    for effect in effects:
        clear = is_clear(effect)
        interval = "none" if effect.low is None else f"{effect.low:+,.2f} to {effect.high:+,.2f}"
        estimate = styled((f"{effect.estimate:+,.2f}", "bold" if clear else ""))
        rows.add_row(effect.measure, effect.term, estimate, interval, "*" * clear)
    out.print(rows)


def _show_cells(model: ModelResult, measures: Sequence[str]) -> None:
    measures = measures[: max(1, out.width // WIDTH_OF_A_MEAN - 1)]
    means = (Column(measure, justify="right", overflow="fold") for measure in measures)
    rows = table(Column("Means by condition", overflow="fold"), figures("Outputs"), *means)
    for cell in model.cells:
        values = (cell.means.get(measure) for measure in measures)
        texts = ("n/a" if value is None else f"{value:,.2f}" for value in values)
        rows.add_row(cell.condition, f"{cell.outputs:,}", *texts)
    out.print()
    out.print(rows)
