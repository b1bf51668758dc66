from pathlib import Path

import pytest
from evaluation import bench, loopback
from evaluation.relay import Relay
from scripted import Scripted


@pytest.fixture(scope="session")
def binary():
    return Path(__file__).parents[2] / "bin/houston"


@pytest.fixture(scope="session")
def model():
    scripted = Scripted()
    with loopback.serve(scripted.app()) as url:
        scripted.url = f"{url}/v1"
        yield scripted


@pytest.fixture(scope="session")
def rig(binary, model):
    with bench.start(binary, "scripted", Relay(model.url, max_calls=5, max_output=64)) as started:
        yield started


@pytest.fixture(params=["houston", "peer"])
def side(request):
    return request.param
