"""A question and an approval. The worker is free while people think."""

from houston import Turn, Worker

worker = Worker()


def send(to: str, body: str) -> None:
    print("mailing", to, body)


@worker.agent("people")
async def mail(turn: Turn) -> str:
    to = await turn.ask("Who should get this?")
    if not await turn.approve("send", {"to": to, "body": turn.input}):
        return " ".join(["Not sent.", *await turn.messages()])
    await turn.step("send", send, to, turn.input)
    return f"Sent to {to}"


if __name__ == "__main__":
    worker.run()
