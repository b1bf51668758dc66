"""Signals, sleeps and steering. End the first wait with: houston mission signal MISSION paid '{"amount": 40}'"""

from datetime import timedelta

from houston import SignalTimeout, Steered, Turn, Worker

worker = Worker()


@worker.agent("waiting")
async def invoice(turn: Turn) -> str:
    try:
        payment = await turn.wait_for_signal("paid", timeout=timedelta(days=30), steerable=True)
    except SignalTimeout:
        return "Overdue"
    except Steered:
        return " ".join(["Called off:", *await turn.messages()])
    await turn.sleep(1)
    return f"Received {payment['amount']}"


if __name__ == "__main__":
    worker.run()
