import pytest

from shops import Shops
from world import running_world


@pytest.fixture(scope="session")
def lasting_world():
    with running_world() as world:
        yield world


@pytest.fixture
def world(lasting_world):
    lasting_world.requests.clear()
    lasting_world.effects.clear()
    return lasting_world


@pytest.fixture(scope="session")
def shops(lasting_world):
    return Shops(lasting_world.url)
