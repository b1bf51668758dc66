"""An agent on a2a-sdk 1.x, which speaks only A2A 1.0. Usage: sdk_1_0.py WORK_URL"""

from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, AgentInterface
from shared import DESCRIPTION, NAME, ORIGIN, serve, work
from starlette.applications import Starlette


class Executor(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        answer = await work(context.get_user_input())
        if answer.is_success:
            await updater.add_artifact([new_text_part(answer.text)])
            await updater.complete()
        else:
            await updater.failed(updater.new_agent_message([new_text_part(answer.text)]))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, str(context.task_id), str(context.context_id)).cancel()


interface = AgentInterface(url=ORIGIN + "/rpc", protocol_binding="JSONRPC", protocol_version="1.0")
card = AgentCard(name=NAME, description=DESCRIPTION, version="1", supported_interfaces=[interface])
handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
serve(Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/rpc")]))
