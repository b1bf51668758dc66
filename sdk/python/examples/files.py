"""Keeps a running count of the words in each scope's attachments."""

from houston import Turn, Worker

worker = Worker()


@worker.agent("files")
async def count(turn: Turn) -> dict[str, int]:
    try:
        words = int(await turn.files.read_text("count.txt"))
    except FileNotFoundError:
        words = 0
    for attachment in turn.attachments:
        words += len((await attachment.read_text()).split())
    await turn.files.write("count.txt", str(words))
    return {"words": words}


if __name__ == "__main__":
    worker.run()
