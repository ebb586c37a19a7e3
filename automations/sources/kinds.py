"""The closed set of sources. The card, resolving a spec, the access check, the replay and the run all use it."""

from collections.abc import Mapping

from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.sources.answers import Answers
from automations.sources.channels import Channels
from automations.sources.connectors import Connectors, FixedCalls
from automations.sources.datasets import Datasets
from automations.sources.documents import AnyNotebook, NamedDocuments
from automations.sources.earlier_results import EarlierResults
from automations.sources.feeds import Feeds
from automations.sources.kind import Stage, TaskSource
from automations.sources.lookup import unique
from automations.sources.material import Material
from automations.sources.my_channels import MyChannels
from automations.sources.open_items import OpenItems
from automations.sources.queries import Queries
from automations.sources.roll_call import RollCall
from automations.sources.triggers import Triggers, has_nothing_to_do, read_arrivals
from automations.sources.watched_pages import WatchedPages
from automations.sources.web import OpenWeb

# In the order in which a card lists them.
TASK_SOURCES: tuple[TaskSource, ...] = (
    Answers(),
    Channels(),
    MyChannels(),
    RollCall(),
    OpenItems(),
    NamedDocuments(),
    WatchedPages(),
    Feeds(),
    Queries(),
    AnyNotebook(),
    EarlierResults(),
    Connectors(),
    FixedCalls(),
    OpenWeb(),
)
DATASETS = Datasets()
TRIGGERS = Triggers()


def used_by(task: Task) -> list[TaskSource]:
    return [kind for kind in TASK_SOURCES if kind.used_by(task)]


def refs_of(spec: Spec, notebooks: Mapping[str, Notebook]) -> tuple[SourceRef, ...]:
    """All that a spec reads, for its `Reach`."""
    refs = [ref for task in spec.tasks for kind in used_by(task) for ref in kind.refs(task, notebooks)]
    refs += TRIGGERS.refs(spec.trigger, notebooks) if spec.trigger else ()
    refs += DATASETS.refs(spec.check, notebooks) if spec.check else ()
    return unique(refs)


async def gather(material: Material) -> bool:
    """Read the sources of the task in progress. False if they hold nothing new, so that no model need be asked."""
    task = material.run.task
    kinds = used_by(task)

    async def read(stage: Stage) -> bool:
        """Whether the task has any such source."""
        of_stage = [kind for kind in kinds if kind.stage == stage]
        for kind in of_stage:
            await kind.read(material)
        return bool(of_stage)

    if not material.follows_silence:
        await read_arrivals(material)
    if has_nothing_to_do(material):
        return False
    await read("news")
    # Beside something watched, documents are there to explain a change, unless they are news themselves.
    watching = await read("watched")
    if material.pieces or task.only_new or not watching:
        await read("documents")
    if watching and not material.pieces:
        return False
    reaches_out = await read("outside")
    if not material.can_find_more:
        material.readings.require_grounds()
    # "Only what is new" in any notebook is quiet too where there are no documents at all.
    looked = material.readings.read or material.follows_silence or (task.any_notebook and task.only_new)
    if looked and not (material.pieces or reaches_out):
        return False
    await read("memory")
    return True
