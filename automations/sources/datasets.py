"""A data check's datasets. The check itself queries them."""

from collections.abc import Iterable, Mapping

from automations.checks import validation
from automations.model.definition.check import Check
from automations.model.definition.spec import Spec
from automations.model.messaging.card import Row
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.sources.kind import SourceKind
from automations.sources.lookup import Lookup


class Datasets(SourceKind[Check]):
    def used_by(self, part: Check) -> bool:
        return True

    async def resolve(self, part: Check, lookup: Lookup, path: str) -> Check:
        with lookup.noting(f"{path}.datasets"):
            lookup.datasets = await validation.datasets_for(lookup.service, part, lookup.people)
            return part.but(datasets=tuple(one.name for one in lookup.datasets))
        return part

    def refs(self, part: Check, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return [SourceRef(kind="dataset", id=name.casefold(), name=name) for name in part.datasets]

    def card_rows(self, part: Check, spec: Spec) -> Iterable[Row]:
        return [Row(label="Datasets", text=", ".join(part.datasets) or "None")]
