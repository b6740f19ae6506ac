"""An OAuth token endpoint on loopback, whose signed tokens a real broker checks."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.servers.process import HOST

CLIENT_SECRET = "s3cret+with:odd/signs%"
AUDIENCE = "kafka"


class TokenServer(ThreadingHTTPServer):
    """Any client with the secret gets a token whose subject is its id.

    `reply` replaces the answer with a status and a body. While `answering` is clear, calls hang.
    """

    def __init__(self):
        super().__init__((HOST, 0), _Handler)
        self.url = f"http://{HOST}:{self.server_port}/token"
        self.key = rsa.generate_private_key(65537, 2048)
        self.lifetime_seconds = 3_600
        self.audience = AUDIENCE
        self.reply = None
        self.answering = threading.Event()
        self.answering.set()
        self.requests = []
        self.issued = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that gave up has closed its connection."""

    def public_keys(self):
        modulus = _encoded(self.key.public_key().public_numbers().n.to_bytes(256))
        key = {"kty": "RSA", "kid": "1", "alg": "RS256", "use": "sig", "n": modulus, "e": "AQAB"}
        return json.dumps({"keys": [key]})

    def answer(self, client, secret, form):
        self.requests.append({"client": client, **form})
        self.answering.wait()
        if self.reply:
            return self.reply
        if secret != CLIENT_SECRET:
            return 401, {"error": "invalid_client", "error_description": f"{secret} is wrong"}
        now = int(time.time())
        expiry = now + 1 + self.lifetime_seconds
        claims = {"sub": client, "aud": self.audience, "iat": now, "exp": expiry}
        parts = {"alg": "RS256", "kid": "1"}, claims | {"jti": str(len(self.issued))}
        text = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
        signature = self.key.sign(text.encode(), padding.PKCS1v15(), hashes.SHA256())
        self.issued.append(token := f"{text}.{_encoded(signature)}")
        return 200, {"access_token": token, "expires_in": self.lifetime_seconds}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        basic = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        status, body = self.server.answer(*map(unquote_plus, basic.split(":")), form)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
