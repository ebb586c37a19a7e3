"""The tools that a task has besides those of its sources."""

from agent import images
from agent.task.attachments import MAX_FILES, named
from agent.task.work import Attachment, Work
from automations.model.execution.tools import Arguments, Tool, takes, text_of
from automations.support.errors import Invalid

MAX_IMAGES = MAX_FILES // 2  # each costs far more than the task's own call


def image_tool(work: Work) -> Tool:
    async def make_image(arguments: Arguments) -> str:
        if len(work.attachments) >= MAX_IMAGES:
            raise Invalid(f"A task can make {MAX_IMAGES} images, and this one has.")
        model = work.service.catalogue.choose(work.run.spec.image_model, "image")
        data, kind = await images.generate(
            model, work.meter, work.service.web, text_of(arguments, "description")
        )
        name = named(f"{work.run.spec.name}-{len(work.attachments) + 1}", kind)
        work.attachments.append(Attachment(name, f"image/{kind}", data))
        return f"{name} is attached to your answer. Do not link to it."

    return Tool(
        "make_image", "Make an image, only if the task asks for one.", takes("description"), make_image
    )


def nothing_new_tool(work: Work) -> Tool:
    async def nothing_new(_: Arguments) -> str:
        readings = work.readings
        if not readings.outside:
            raise Invalid("You have not checked anything yet.")
        if readings.refused or work.attachments or any(miss.matters for miss in readings.missed.values()):
            raise Invalid("Something failed or was made, so write an answer that says so.")
        if readings.acted:
            raise Invalid("You have changed something, so write an answer that says what.")
        work.quiet = True
        return ""

    about = (
        "End without a post, if the task asks to hear only when something is so and you found that it is not."
    )
    return Tool("nothing_new", about, takes(), nothing_new)
