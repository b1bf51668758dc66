"""Text and usage from a plain function, which stands for a call of a model."""

from houston import Turn, Worker, current_turn

worker = Worker()


def reverse(earlier: int, prompt: str) -> str:
    words = [f"({earlier} earlier messages)", *reversed(prompt.split())]
    for word in words:
        current_turn().text(word + " ")
    current_turn().usage(input_tokens=len(prompt.split()), output_tokens=len(words), model="mirror")
    return " ".join(words)


@worker.agent("streaming")
async def chat(turn: Turn) -> str:
    # If a crash cuts this step short, its text is taken back before it runs again.
    return await turn.step("model", reverse, len(await turn.history()), turn.input, idempotent=True, hidden=True)


if __name__ == "__main__":
    worker.run()
