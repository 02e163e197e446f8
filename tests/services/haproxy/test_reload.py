"""A reload of HAProxy under traffic."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

from renderer.services.haproxy.kinds import BACKEND, FRONTEND
from tests.pusher.samples import WAN, commit_entries, entry, web

REQUEST = b"GET / HTTP/1.1\r\nHost: www.example.com\r\n"


def frontend(name, mode, port, **fields):
    bind = [{"extaddr": "wan_ipv4", "extaddr_port": str(port)}]
    return entry(FRONTEND, name=name, status="active", type=mode, backend_serverpool=name, a_extaddr=bind, **fields)


def test_a_new_route_and_server_cut_no_connection(repo, firewall):
    """A TCP stream and an HTTP request stay open across the apply, while other requests come and go."""
    for address, port, name in (("192.0.2.10", 8080, "web"), ("192.0.2.11", 8080, "web"), ("192.0.2.10", 9090, "shop")):
        firewall.origin(address, port, name)
    stream = [web(8080, "stream"), frontend("stream", "tcp", 5432)]
    commit_entries(repo, *stream, web(8080), frontend("web", "http", 80))
    repo.run("apply")
    servers = [{"name": f"s{n}", "address": f"192.0.2.1{n - 1}", "port": "8080"} for n in (1, 2)]
    route = {
        "ha_acls": [{"name": "shop", "expression": "host_matches", "value": "shop.example.com"}],
        "a_actionitems": [{"action": "use_backend", "acl": "shop", "use_backendbackend": "shop"}],
    }
    grown = entry(BACKEND, name="web", check_type="none", ha_servers=servers)
    commit_entries(repo, *stream, grown, web(9090, "shop"), frontend("web", "http", 80, **route))
    held = [socket.create_connection(firewall.endpoint(WAN, port), timeout=20) for port in (80, 5432)]
    done, answers = threading.Event(), set()

    def keep_asking():
        while not done.wait(0.02):
            answers.add(firewall.get(WAN, 80).text)

    with held[0], held[1], ThreadPoolExecutor(1) as pool:
        for connection in held:
            connection.sendall(REQUEST)
        asking = pool.submit(keep_asking)
        try:
            assert "restarted haproxy" in repo.run("apply").out
        finally:
            done.set()
        asking.result()
        for connection in held:
            connection.sendall(b"\r\n")
            assert connection.recv(12).endswith(b" 200")

    assert (answers, firewall.get(WAN, 80, "shop.example.com").text) == ({"web"}, "shop")
