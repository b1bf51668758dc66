"""Typed results, retries, keys, and steps side by side. Its input is a list of items, such as: tea cake"""

import asyncio
from dataclasses import dataclass
from decimal import Decimal

from houston import Retry, Turn, Worker, current_step

worker = Worker()


@dataclass
class Quote:
    item: str
    price: Decimal


async def quote(item: str) -> Quote:
    if current_step().attempt == 1:
        raise ConnectionError("the supplier did not answer")
    return Quote(item, Decimal("1.50") * len(item))


def charge(total: Decimal) -> None:
    # A service that is given this key charges once, however often it is called. That makes the step idempotent.
    print("charging", total, "with the key", current_step().key)


@worker.agent("steps")
async def shop(turn: Turn) -> str:
    retry = Retry(attempts=5, first_delay=0.1, on=ConnectionError)
    quotes = await asyncio.gather(*(turn.step("quote", quote, item, idempotent=True, retries=retry) for item in turn.input.split()))
    total = sum(one.price for one in quotes)
    await turn.step("charge", charge, total, idempotent=True, timeout=30)
    return f"Charged {total}"


if __name__ == "__main__":
    worker.run()
