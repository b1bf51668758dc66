import os
import secrets
import ssl

import pytest
import trustme

from pools import Pool
from proxies import TLSFront, running
from server import serve


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One `houston serve` for all tests, so each makes agents of its own."""
    with serve(tmp_path_factory.mktemp("data")) as running:
        yield running


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """Keep the tests from the caller's deployment and proxies."""
    for name in list(os.environ):
        if name.startswith("HOUSTON_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOUSTON_DATA", str(tmp_path))


@pytest.fixture
def pool(server):
    made = Pool.create(server, secrets.token_hex(6))
    with made.client:
        yield made


@pytest.fixture
def private_ca(pool):
    ca, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    ca.issue_cert("localhost", "127.0.0.1").configure_cert(context)
    with running(TLSFront(pool.server.url, context)) as front, ca.cert_pem.tempfile() as file:
        yield front.url, file
