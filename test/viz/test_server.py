from contextlib import closing
from http.client import HTTPConnection

import pytest

from ipca_ros import InputError
from ipca_ros.viz.server import Server


def ask(server, path, version="", method="GET"):
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request(method, path, headers={"If-None-Match": version})
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read()


def test_it_listens_on_loopback_and_lets_the_page_reach_nothing_else(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    status, headers, page = ask(server, server.prefix)
    assert status == 200 and b"<canvas" in page
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")


def test_only_its_own_files_are_served_and_only_under_the_secret(server, saved):
    with Server(saved) as other:
        wrong = ["/", "/scene", f"{other.prefix}scene", "/" + "x" * 16 + "/scene"]
    wrong += [server.prefix + name for name in ("../server.py", str(saved), "map.json")]
    assert {ask(server, path)[0] for path in wrong} == {404}
    assert ask(server, server.prefix + "scene", method="PUT")[0] == 501


def test_the_scene_is_sent_again_only_when_its_file_has_changed(server, rewrite):
    _, headers, first = ask(server, server.prefix + "scene")
    assert ask(server, server.prefix + "scene", headers["ETag"])[::2] == (304, b"")
    rewrite(objects=[])
    status, _, second = ask(server, server.prefix + "scene", headers["ETag"])
    assert status == 200 and b'"objects": []' in second and b'"objects": []' not in first


def test_a_file_that_goes_bad_is_named_until_it_is_good_again(server, saved):
    good = saved.read_bytes()
    saved.write_bytes(good[:100])
    status, _, cause = ask(server, server.prefix + "scene")
    assert status == 503 and b"map.json" in cause
    saved.write_bytes(good)
    assert ask(server, server.prefix + "scene")[0] == 200


def test_a_busy_port_and_an_empty_host_are_refused(server, saved):
    with pytest.raises(InputError, match=f"cannot listen on port {server.port}"):
        Server(saved, port=server.port)
    with pytest.raises(InputError, match="host is empty"):
        Server(saved, host="")
