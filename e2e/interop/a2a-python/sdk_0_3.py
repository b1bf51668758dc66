"""An agent on a2a-sdk 0.3. Usage: sdk_0_3.py WORK_URL"""

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, Part, TextPart
from shared import DESCRIPTION, NAME, ORIGIN, serve, work


class Executor(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = TaskUpdater(event_queue, str(context.task_id), str(context.context_id))
        await task.start_work()
        done = await work(context.get_user_input())
        parts = [Part(TextPart(text=done.text))]
        if done.is_error:
            return await task.failed(task.new_agent_message(parts))
        await task.add_artifact(parts)
        await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, str(context.task_id), str(context.context_id)).cancel()


card = AgentCard(
    name=NAME,
    description=DESCRIPTION,
    url=ORIGIN + "/rpc",
    version="1",
    capabilities=AgentCapabilities(),
    default_input_modes=["text/plain"],
    default_output_modes=["text/plain"],
    skills=[],
)
serve(A2AStarletteApplication(card, DefaultRequestHandler(Executor(), InMemoryTaskStore())).build(rpc_url="/rpc"))
