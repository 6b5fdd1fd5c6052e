"""Cluster DNS: answers SERVICE.NAMESPACE.svc.cluster.local from the API, and never forwards."""

import json
import re
import socket
import socketserver
import ssl
import struct
import sys
import urllib.request
from pathlib import Path
from typing import Any

NO_ERROR, SERVER_FAILURE, NO_SUCH_NAME = 0, 2, 3
HEADER_SIZE = 12
TYPE_A = b"\0\1"

address, server, pki = sys.argv[1:]
tls = ssl.create_default_context(cafile=f"{pki}/ca.crt")
header, _, credential = Path(pki, "admin.header").read_text().strip().partition(": ")


def get(path: str) -> Any:
    request = urllib.request.Request(server + path, headers={header: credential})
    return json.load(urllib.request.urlopen(request, context=tls, timeout=4))


def addresses_of(name: str) -> list[str]:
    match = re.fullmatch(r"([a-z0-9-]+)\.([a-z0-9-]+)\.svc\.cluster\.local", name)
    if not match:
        return []
    service, namespace = match.groups()
    ip = get(f"/api/v1/namespaces/{namespace}/services/{service}")["spec"].get("clusterIP")
    if ip != "None":
        return [ip] if ip else []
    slices = get(
        f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices"
        f"?labelSelector=kubernetes.io/service-name%3D{service}"
    )
    return [
        ip
        for item in slices["items"]
        if item["addressType"] == "IPv4"
        for endpoint in item.get("endpoints") or []
        if endpoint["conditions"].get("ready") is not False
        for ip in endpoint["addresses"]
    ]


def read_name(query: bytes) -> tuple[str, int]:
    """Returns the name that is asked for, and the offset after it."""
    offset, labels = HEADER_SIZE, []
    while length := query[offset]:
        labels.append(query[offset + 1 : offset + 1 + length].decode().lower())
        offset += length + 1
    return ".".join(labels), offset + 1


def answer(query: bytes) -> bytes:
    name, end = read_name(query)
    try:
        ips = addresses_of(name)
        code = NO_ERROR if ips else NO_SUCH_NAME
    except OSError as error:
        ips, code = [], NO_SUCH_NAME if getattr(error, "code", 0) == 404 else SERVER_FAILURE
    if query[end : end + 2] != TYPE_A:
        ips = []
    head = query[:2] + struct.pack(">5H", 0x8580 | code, 1, len(ips), 0, 0)
    records = (struct.pack(">HHHIH", 0xC00C, 1, 1, 1, 4) + socket.inet_aton(ip) for ip in ips)
    return head + query[HEADER_SIZE : end + 4] + b"".join(records)


class Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        query, connection = self.request
        connection.sendto(answer(query), self.client_address)


socketserver.ThreadingUDPServer((address, 53), Handler).serve_forever()
