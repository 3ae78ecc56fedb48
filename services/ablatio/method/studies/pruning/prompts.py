"""The variants of one model's prompt that pruning tries."""

from collections.abc import Collection, Mapping

from ablatio.method.evidence import FULL, without_name
from ablatio.method.experiment import Experiment
from ablatio.method.prompt.assembly import assemble
from ablatio.method.prompt.outline import Outline, Statement
from ablatio.method.studies.sampling import digest
from ablatio.method.studies.variants import Variant


class Prompts:
    def __init__(self, experiment: Experiment, model: str) -> None:
        self._segments, self._model = experiment.segments, model
        self._outline = Outline(experiment.segments, model)
        self.texts = {segment.id: segment.text_for(model) for segment in experiment.factors}

    def statements(self, id: str) -> list[Statement]:
        return self._outline.statements(id)

    def ablated(self, id: str) -> Variant:
        """As in the first round: the whole segment goes, with any heading that it holds."""
        return Variant(without_name(id), (id,), edited=self.texts[id])

    def without(self, ids: Collection[str]) -> Variant:
        """As it would be shipped: a heading, lead-in or tag stays while anything under it does."""
        return self._variant(ids, self._outline.kept_structure(set(ids)))

    def rewritten(self, id: str, span: Statement, text: str, gone: Collection[str] = ()) -> Variant:
        """With `text` in the place of one statement, and less the segments that are `gone`."""
        own = self.texts[id]
        replaced = self._outline.kept_structure(set(gone))
        replaced[id] = own[: span.start] + text + own[span.end :]
        name = f"{'opposite' if text else 'shorter'}_{digest([id, replaced[id], *sorted(gone)])}"
        edited = f"{span.text}\n{text}"
        return Variant(name, tuple(sorted(gone)), tuple(sorted(replaced.items())), edited=edited)

    def text(self, variant: Variant) -> str:
        return assemble(self._segments, self._model, variant.without, dict(variant.replaced))

    def stays_whole(self, ids: Collection[str]) -> set[str]:
        """Those of the segments that hold nothing but the structure of text that stays."""
        kept = self._outline.kept_structure(set(ids))
        return {id for id, text in kept.items() if text.strip() == self.texts[id].strip()}

    def _variant(self, ids: Collection[str], kept: Mapping[str, str]) -> Variant:
        ordered = tuple(sorted(ids))
        if not ordered:
            return Variant(FULL)
        if len(ordered) == 1 and not kept:
            return self.ablated(ordered[0])
        name = f"less_{len(ordered)}_segments_{digest([*ordered, *kept.values()])}"
        edited = "\n".join(self.texts[id] for id in ordered)
        return Variant(name, ordered, tuple(sorted(kept.items())), edited=edited)
