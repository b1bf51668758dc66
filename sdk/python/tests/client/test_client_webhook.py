import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from houston import Client, verify_webhook
from houston.client import InvalidSignature, Webhook
from server import serve


def test_a_real_delivery_is_verified_and_a_changed_one_is_not(tmp_path, monkeypatch):
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.delivery = self.headers, self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204)
            self.end_headers()

    config = tmp_path / "houston.yaml"
    config.write_text("webhooks: {allow: [127.0.0.1]}")
    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver, serve(tmp_path / "data", "--config", str(config)) as server:
        client = Client(server.url, server.api_key)
        for secret in ("sécret", "whsec_not base64", "whsec_c2VjcmV0cw=="):
            mission = client.start("Echo", "hé", webhook=Webhook(f"http://127.0.0.1:{receiver.server_port}", secret))
            receiver.handle_request()
            headers, body = receiver.delivery
            event = verify_webhook(secret, headers, body)
            assert (event.event, event.mission.id, event.mission.result) == ("mission.completed", mission.id, "hé")
            for changed in ((secret + "x", headers, body), (secret, headers, body + b" "), (secret, {}, body)):
                with pytest.raises(InvalidSignature):
                    verify_webhook(*changed)

    sent = {name.lower(): value for name, value in headers.items()}
    for name in ("webhook-id", "webhook-timestamp", "webhook-signature"):
        with pytest.raises(InvalidSignature, match="does not match"):
            verify_webhook(secret, sent | {name: "é"}, body)
    with pytest.raises(ValueError, match="empty secret"):
        verify_webhook("", sent, body)
    later = time.time() + 302
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(InvalidSignature, match="replay"):
        verify_webhook(secret, sent, body)
