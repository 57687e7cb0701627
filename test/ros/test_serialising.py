from dataclasses import replace

import numpy as np
import pytest
from ipca_ros.msg import InstanceArray
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header

from ipca_ros.cloud import Hypothesis, Instance
from ipca_ros.ros.messages import messages
from ipca_ros.ros.serialising import ObjectSerialiser


def words(rng):
    return "".join(rng.choice(list("ab é椅"), rng.integers(10)))


def random_object(rng, id):
    def numbers(count):
        return tuple(rng.normal(0, 100, count).tolist())

    def whole(bits):
        return int(rng.integers(2**bits))

    return Instance(
        id, words(rng), rng.random(),
        tuple(Hypothesis(words(rng), rng.random()) for _ in range(rng.integers(4))),
        numbers(3), numbers(3), numbers(4), whole(32),
        tuple(numbers(3) for _ in range(rng.integers(6))),
        whole(32), whole(32), words(rng), whole(60), whole(60), whole(32),
    )  # fmt: skip


@pytest.mark.parametrize("seed", range(8))
def test_the_bytes_are_the_message_that_rclpy_would_send_as_objects_come_change_and_go(seed):
    rng, serialise, objects = np.random.default_rng(seed), ObjectSerialiser(), []
    for step in range(12):
        header = Header(frame_id=words(rng), stamp=messages.time(int(rng.integers(2**60))))
        given = header, objects, [words(rng) for _ in range(rng.integers(4))]
        wanted = serialize_message(messages.instance_array(*given))
        got = serialise(*given)
        assert deserialize_message(got, InstanceArray) == deserialize_message(wanted, InstanceArray)
        objects = [e if rng.random() < 0.7 else replace(e, name=words(rng)) for e in objects]
        objects = [e for e in objects if rng.random() < 0.9]
        objects.insert(0, random_object(rng, step + 1))
