"""The installed node runs in a process of its own, and is driven over real DDS."""

import os
import signal
import subprocess
import time
from pathlib import Path

os.environ |= {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    "ROS_DOMAIN_ID": str(30 + os.getpid() % 70),
}
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"

PATIENCE = 120  # seconds; a first run compiles the kernels


class Process:
    def __init__(self, command, log, own_session=True):
        self._log = log
        self._send = os.killpg if own_session else os.kill
        with log.open("w") as file:
            self.handle = subprocess.Popen(
                command, stdout=file, stderr=file, cwd=log.parent, start_new_session=own_session
            )

    @property
    def log(self):
        return self._log.read_text()

    def stop(self, number=signal.SIGINT):
        """As a terminal does it: to the whole group."""
        if self.handle.poll() is None:
            self._send(self.handle.pid, number)
        return self.handle.wait(PATIENCE)


class Peer:
    """The rest of the robot."""

    def __init__(self, folder):
        import rclpy
        from ament_index_python.packages import get_package_prefix

        self.prefix = Path(get_package_prefix("ipca_ros"))
        self.node = rclpy.create_node("peer")
        self._spin = lambda seconds: rclpy.spin_once(self.node, timeout_sec=seconds)
        self._folder, self.processes, self._clients = folder, [], {}

    def run(self, *command, own_session=True):
        log = self._folder / f"{len(self.processes)}.log"
        self.processes.append(Process(command, log, own_session))
        return self.processes[-1]

    def start(self, *parameters, executable="segment_node", topic="/map", own_session=True):
        options = [word for each in parameters for word in ("-p", each)]
        defaults = self.prefix / "share/ipca_ros/config/ipca.yaml"
        program = self.prefix / "lib/ipca_ros" / executable
        words = ["--ros-args", "-r", f"~/input:={topic}", "--params-file", defaults, *options]
        return self.run(program, *words, own_session=own_session)

    def until(self, condition, step=0.05):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            logs = "\n".join(process.log for process in self.processes)
            assert time.monotonic() < deadline and "Traceback" not in logs, logs
            self._spin(step)
        return value

    def rest(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def listen(self, kind, topic, raw=False):
        from ipca_ros.ros.qos import LATCHED

        heard = []
        self.node.create_subscription(kind, topic, heard.append, LATCHED, raw=raw)
        return heard

    def _connect(self, kind, service):
        """DDS drops replies until the server has found the client, so first ask for nothing."""
        client, blank, asked = self.node.create_client(kind, service), kind.Request(), []
        if hasattr(blank, "transition"):
            blank.transition.label = "none"
        if hasattr(blank, "name"):
            blank.name = "/"
        self.until(client.service_is_ready)
        timer = self.node.create_timer(0.2, lambda: asked.append(client.call_async(blank)))
        self.until(lambda: any(future.done() for future in asked))
        self.node.destroy_timer(timer)
        return client

    def client(self, kind, service):
        if service not in self._clients:
            self._clients[service] = self._connect(kind, service)
        return self._clients[service]

    def forget_services(self):
        while self._clients:
            self.node.destroy_client(self._clients.popitem()[1])

    def call(self, kind, service, **request):
        future = self.client(kind, service).call_async(kind.Request(**request))
        self.until(future.done)
        return future.result()
