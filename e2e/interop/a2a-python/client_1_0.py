"""Drives houston with the client of a2a-sdk 1.x. ASKER_URL's agent asks a question, and repeats the answer."""

import asyncio
import os

from a2a.client import Client, ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_data_parts, get_message_text, new_data_part, new_raw_part, new_text_part
from a2a.types import (
    AuthenticationInfo,
    DeleteTaskPushNotificationConfigRequest,
    GetTaskPushNotificationConfigRequest,
    GetTaskRequest,
    ListTaskPushNotificationConfigsRequest,
    ListTasksRequest,
    Message,
    Role,
    SendMessageConfiguration,
    SendMessageRequest,
    StreamResponse,
    SubscribeToTaskRequest,
    Task,
    TaskPushNotificationConfig,
    TaskState,
)
from client_shared import AGENT_URL, SCHEMA, Receiver, http_client
from google.protobuf.json_format import MessageToDict, Parse  # type: ignore[import-untyped]


def request(message: Message, push: TaskPushNotificationConfig | None = None) -> SendMessageRequest:
    message.message_id, message.role = "1", Role.ROLE_USER
    return SendMessageRequest(message=message, configuration=SendMessageConfiguration(task_push_notification_config=push))


async def send(client: Client, message: Message, push: TaskPushNotificationConfig | None = None) -> Task:
    (event,) = [event async for event in client.send_message(request(message, push))]
    return event.task


async def connect(url: str, streaming: bool) -> Client:
    return await create_client(url, ClientConfig(httpx_client=http_client(), streaming=streaming))


async def check_data(receiver: Receiver, push: TaskPushNotificationConfig) -> None:
    client = await connect(AGENT_URL, streaming=False)
    parts = [new_raw_part(b"hi", filename="a.txt"), new_data_part({"n": "1"})]
    task = await send(client, Message(parts=parts, context_id="my chat", metadata={"ticket": 1042}), push)
    shown = get_artifact_text(task.artifacts[0]), task.context_id, MessageToDict(task.metadata)
    assert shown == ('hi{"n":"1"}', "my chat", {"ticket": "1042"}), task
    assert Parse(await receiver.next(), StreamResponse()).task == task
    listed = await client.list_tasks(ListTasksRequest(context_id="my chat", history_length=1))
    assert [(one.id, get_message_text(one.history[0])) for one in listed.tasks] == [(task.id, 'hi{"n":"1"}')], listed

    streaming = await connect(AGENT_URL, streaming=True)
    typed = Message(parts=[new_text_part('{"urgent": true}')], metadata={"outputSchema": SCHEMA})
    events = [event async for event in streaming.send_message(request(typed))]
    got = await client.get_task(GetTaskRequest(id=events[0].task.id))
    for artifact in events[-2].artifact_update.artifact, got.artifacts[0]:
        assert get_data_parts(artifact.parts) == [{"urgent": True}], artifact


async def check_question(receiver: Receiver, push: TaskPushNotificationConfig) -> None:
    client, streaming = [await connect(os.environ["ASKER_URL"], streams) for streams in (False, True)]
    task = await send(client, Message(parts=[new_text_part("ask")]))
    push.task_id = task.id
    created = await client.create_task_push_notification_config(push)
    kept = await client.get_task_push_notification_config(GetTaskPushNotificationConfigRequest(task_id=task.id, id=created.id))
    assert (kept.url, kept.token, kept.authentication.credentials) == (receiver.url, "token", ""), kept
    configs = ListTaskPushNotificationConfigsRequest(task_id=task.id)
    assert list((await client.list_task_push_notification_configs(configs)).configs) == [kept]

    events = streaming.subscribe(SubscribeToTaskRequest(id=task.id))
    assert (await anext(events)).task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
    await send(client, Message(parts=[new_text_part("The third.")], task_id=task.id))
    assert [event async for event in events][-1].status_update.status.state == TaskState.TASK_STATE_COMPLETED
    assert get_artifact_text(Parse(await receiver.next(), StreamResponse()).task.artifacts[0]) == "You said: The third."

    await client.delete_task_push_notification_config(DeleteTaskPushNotificationConfigRequest(task_id=task.id, id=created.id))
    assert not (await client.list_task_push_notification_configs(configs)).configs


async def main() -> None:
    receiver = Receiver()
    authentication = AuthenticationInfo(scheme="Bearer", credentials="key")
    push = TaskPushNotificationConfig(url=receiver.url, token="token", authentication=authentication)
    await check_data(receiver, push)
    await check_question(receiver, push)
    print("all passed")


asyncio.run(main())
