import pytest

from houston._address import gateway_urls


def test_the_default_is_the_data_folders_server(server, monkeypatch):
    assert gateway_urls(None) == ["http://127.0.0.1:8080"]
    monkeypatch.setenv("HOUSTON_DATA", str(server.data))
    assert gateway_urls(None) == [server.url]


def test_several_urls_as_people_type_them(monkeypatch):
    monkeypatch.setenv("HOUSTON_URL", " http://a:1/ , HTTPS://b/houston,\r\n")
    assert gateway_urls(None) == ["http://a:1", "HTTPS://b/houston"]
    with pytest.raises(ValueError, match="must begin with http"):
        gateway_urls("localhost:8080")
