"""Results as a ROS 2 bag with the node's topics, through rosbags. No ROS is needed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags import interfaces
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ipca_ros.cloud import Change, Segmentation
from ipca_ros.errors import InputError, blaming
from ipca_ros.io.messages import TOPICS, Answer, Messages

_DEFINITIONS = Path(__file__).parents[1] / "interfaces"
_UNSET = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST, 1, interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL, _UNSET, _UNSET, interfaces.QosLiveliness.AUTOMATIC,
    _UNSET, False,
)  # fmt: skip


def result_types() -> Typestore:
    """Jazzy's, and ours."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for file in _DEFINITIONS.glob("*.msg"):
        store.register(get_types_from_msg(file.read_text(), f"ipca_ros/msg/{file.stem}"))
    return store


def _make(store: Typestore, kind: str, /, **given: Any) -> Any:
    """rosbags wants every field."""
    field: Any
    given = {"w": 1} | given if kind.endswith("/Quaternion") else given  # as in ROS
    for name, (node, field) in store.fielddefs[kind][1]:
        if name not in given and node == Nodetype.SEQUENCE and field[0][1] == ("uint8", 0):
            given[name] = np.empty(0, np.uint8)
        elif name not in given and node == Nodetype.NAME:
            given[name] = _make(store, field)
        elif name not in given:
            given[name] = [] if node == Nodetype.SEQUENCE else "" if field[0] == "string" else 0
        elif node == Nodetype.SEQUENCE and field[0][1] == ("uint32", 0):
            given[name] = np.array(given[name], np.uint32)
    return store.types[kind](**given)


@contextmanager
def result_bag(folder: Path) -> Iterator[Callable[[int, Segmentation, Sequence[Change]], None]]:
    """Gives the function that adds a result at so many nanoseconds, with the changes up to it.

    The folder appears whole, or not at all.
    """
    if folder.exists():
        raise InputError(f"{folder} exists, and a bag is never overwritten")
    store, connections = result_types(), dict[str, interfaces.Connection]()
    messages = Messages(
        lambda name: partial(_make, store, name.replace("/", "/msg/")),
        lambda cloud, data: setattr(cloud, "data", data),
    )

    def write(name: str, message: Any, received: int, profile: interfaces.Qos) -> None:
        kind = message.__msgtype__
        if name not in connections:
            connections[name] = writer.add_connection(
                f"/ipca/{name}", kind, typestore=store, offered_qos_profiles=[profile]
            )
        writer.write(connections[name], received, store.serialize_cdr(message, kind))

    def add(received: int, result: Segmentation, changes: Sequence[Change]) -> None:
        stamp, frame = messages.time(result.cloud.stamp), result.cloud.frame
        header = messages.kind("std_msgs/Header")(stamp=stamp, frame_id=frame)
        for topic in TOPICS:
            write(topic.name, topic.make(messages, Answer.of(header, result)), received, _LATCHED)
        for each in changes:
            write("changes", messages.change(header, each), received, _LATCHED._replace(depth=1000))

    with blaming(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        hidden = TemporaryDirectory(".partial", ".", folder.parent)
    with hidden:
        with Writer(Path(hidden.name, folder.name), version=8) as writer:
            yield add
        with blaming(folder):
            Path(hidden.name, folder.name).rename(folder)
