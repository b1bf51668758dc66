"""Drives houston with the client of a2a-sdk 0.3."""

import asyncio
from typing import Any

from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.types import (
    DataPart,
    FilePart,
    FileWithBytes,
    GetTaskPushNotificationConfigParams,
    Message,
    Part,
    PushNotificationAuthenticationInfo,
    PushNotificationConfig,
    Role,
    Task,
    TaskPushNotificationConfig,
    TaskQueryParams,
    TaskState,
    TextPart,
)
from a2a.utils import get_artifact_text, get_data_parts, get_message_text
from client_shared import AGENT_URL, SCHEMA, Receiver, http_client


async def send(client: Client, *parts: TextPart | FilePart | DataPart, **fields: Any) -> Task:
    message = Message(message_id="1", role=Role.user, parts=[Part(part) for part in parts], **fields)
    last = [event async for event in client.send_message(message)][-1]
    assert isinstance(last, tuple) and last[0].status.state == TaskState.completed, last
    return last[0]


def result(task: Task) -> str:
    assert task.artifacts
    return get_artifact_text(task.artifacts[0], "")


async def main() -> None:
    http, receiver = http_client(), Receiver()
    card = await A2ACardResolver(http, AGENT_URL).get_agent_card()
    assert card.capabilities.push_notifications
    authentication = PushNotificationAuthenticationInfo(schemes=["Bearer"], credentials="key")
    push = PushNotificationConfig(url=receiver.url, token="token", authentication=authentication)
    streaming = ClientFactory(ClientConfig(httpx_client=http)).create(card)
    notified = ClientFactory(ClientConfig(httpx_client=http, streaming=False, push_notification_configs=[push])).create(card)

    file = FilePart(file=FileWithBytes(name="a.txt", bytes="aGk="))
    task = await send(notified, file, DataPart(data={"n": 1}), context_id="my chat", metadata={"ticket": 1042})
    assert (result(task), task.context_id, task.metadata) == ('hi{"n":1}', "my chat", {"ticket": "1042"}), task
    assert Task.model_validate_json(await receiver.next()) == task
    kept = await streaming.get_task_callback(GetTaskPushNotificationConfigParams(id=task.id))
    assert kept.push_notification_config.url == receiver.url, kept

    task = await send(streaming, TextPart(text='{"urgent": true}'), metadata={"outputSchema": SCHEMA})
    assert task.artifacts and get_data_parts(task.artifacts[0].parts) == [{"urgent": True}], task
    await streaming.set_task_callback(TaskPushNotificationConfig(task_id=task.id, push_notification_config=push))
    await send(streaming, TextPart(text='{"urgent": false}'), task_id=task.id)
    assert result(Task.model_validate_json(await receiver.next())) == '{"urgent": false}'
    history = (await streaming.get_task(TaskQueryParams(id=task.id, history_length=3))).history or []
    said = [(message.role, get_message_text(message)) for message in history]
    assert said == [(Role.agent, '{"urgent": true}'), (Role.user, '{"urgent": false}'), (Role.agent, '{"urgent": false}')], said
    print("all passed")


asyncio.run(main())
