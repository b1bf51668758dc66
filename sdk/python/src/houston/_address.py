"""Where the gateway is."""

import json
import os
from pathlib import Path


def gateway_urls(given: str | None) -> list[str]:
    """Return the URLs that are given, or in HOUSTON_URL, with commas between. The default is the data folder's server, as for the CLI."""
    named = (given or "").strip() or os.environ.get("HOUSTON_URL", "")
    urls = [url.strip().rstrip("/") for url in named.split(",") if url.strip()] or [_local_server()]
    for url in urls:
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError(f"the URL {url!r} must begin with http:// or https://")
    return urls


def _local_server() -> str:
    folder = os.environ.get("HOUSTON_DATA") or os.path.expanduser("~/.houston")
    try:
        return str(json.loads(Path(folder, "serve.json").read_bytes())["url"])
    except (OSError, ValueError, KeyError):
        return "http://127.0.0.1:8080"
