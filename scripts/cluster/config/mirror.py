"""mirror.py ADDRESS PORT FOLDER: serves the folder to anyone, and below /private after a login."""

import base64
import functools
import http.server
import sys

LOGIN = "Basic " + base64.b64encode(b"builder:mirror-password").decode()


class Handler(http.server.SimpleHTTPRequestHandler):
    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        if not self.path.startswith("/private/") or self.headers["Authorization"] == LOGIN:
            return True
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="mirror"')
        self.send_header("Content-Length", "0")
        self.end_headers()
        return False

    def translate_path(self, path: str) -> str:
        return super().translate_path(path.removeprefix("/private"))


address, port, folder = sys.argv[1:]
handler = functools.partial(Handler, directory=folder)
http.server.ThreadingHTTPServer((address, int(port)), handler).serve_forever()
