"""The node's services. Those that wait for the worker leave the executor free meanwhile."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from ipca_ros.cloud import Cloud
from ipca_ros.errors import InputError
from ipca_ros.io.fields import to_table
from ipca_ros.live.queries import Question, approach, find, why_none
from ipca_ros.live.state import load
from ipca_ros.ros.messages import messages
from ipca_ros.ros.processor import MapProcessor, cause_of
from ipca_ros.ros.sources import header_of
from ipca_ros.ros.worker import Worker
from ipca_ros.srv import Approach, Edit, Query, Segment, State

Handler = Callable[[MapProcessor, Any, Any], None]  # fills in the response to a request

_BACKLOG = 500  # jobs of the worker, past which a request is refused


class Services:
    """They exist in every state, and fail with a reason while there is no `processor`."""

    def __init__(self, node: Node, worker: Worker) -> None:
        self.processor: MapProcessor | None = None
        self._node, self._worker = node, worker
        self._wake = node.create_guard_condition(lambda: None)
        for kind, name, handler in ((Query, "query", _query), (Approach, "approach", _approach)):
            node.create_service(kind, f"~/{name}", partial(self._serve, handler))
        saver = Worker(lambda: 0)  # A save of many scans takes seconds, and waits for no run.
        slow = (
            (Segment, "segment", _segment, worker),
            (Edit, "edit", _edit, worker),
            (State, "load", _load, worker),
            (Trigger, "reset", self._reset, worker),
            (State, "save", _save, saver),
        )
        for kind, name, handler, thread in slow:
            callback, group = self._in_turn(handler, thread), ReentrantCallbackGroup()
            node.create_service(kind, f"~/{name}", callback, callback_group=group)

    def _serve(self, handler: Handler, request: Any, response: Any) -> Any:
        try:
            if (processor := self.processor) is None:
                raise InputError("the node is not active")
            handler(processor, request, response)
            response.success = True
        except Exception as error:
            response.message = cause_of(error)
        return response

    def _in_turn(self, handler: Handler, worker: Worker) -> Callable[[Any, Any], Any]:
        async def callback(request: Any, response: Any) -> Any:
            done = Future(executor=self._node.executor)

            def job() -> None:
                done.set_result(self._serve(handler, request, response))
                self._wake.trigger()

            if worker.backlog >= _BACKLOG:
                response.message = "the node is too busy"
                return response
            worker.do(job)
            return await done

        return callback

    def _reset(self, processor: MapProcessor, request: Any, response: Any) -> None:
        self._worker.run_newest(None)
        processor.reset()


def _save(processor: MapProcessor, request: Any, response: Any) -> None:
    response.message = str(processor.folder.save(processor.state(), request.name))


def _load(processor: MapProcessor, request: Any, response: Any) -> None:
    path, settings = processor.folder.file(request.name), processor.settings
    processor.restore(load(path, settings, settings.accumulate))
    response.message = str(path)


def _edit(processor: MapProcessor, request: Any, response: Any) -> None:
    unset = "" if request.undo else None
    is_bare = request.undo or not (request.label or request.name)
    hidden = request.hidden or (False if is_bare else None)
    given = request.id, request.label or unset, request.name or unset, hidden
    response.instance = messages.instance(processor.edit(lambda objects: objects.edit(*given)))


def _approach(processor: MapProcessor, request: Any, response: Any) -> None:
    if not (request.id or request.label):
        raise InputError("give an id or a label")
    objects, given = processor.known, (request.start.x, request.start.y, request.start.z)
    if not np.isfinite(given).all():
        raise InputError("start must be finite")
    start = given if request.from_start or any(given) else processor.position()
    question = Question(request.label, request.id, start, min_score=processor.settings.min_score)
    each, goal = approach(objects, question, request.radius, start)
    # With no stamp Nav2 takes the latest transform, however old the map is.
    response.id, response.goal.header.frame_id = each.id, objects.frame
    response.goal.pose = messages.pose_at(goal.position, goal.orientation)


def _segment(processor: MapProcessor, request: Any, response: Any) -> None:
    result, header = processor.segment(request.cloud), request.cloud.header
    response.cloud = messages.labelled_cloud(header, result, request.cloud.height)
    response.objects = messages.instance_array(header, result.objects, result.classes)
    response.message = "; ".join(result.notes)


def _query(processor: MapProcessor, request: Any, response: Any) -> None:
    objects, config = processor.known, processor.segmenter.model.config
    near = [request.near.x, request.near.y, request.near.z]
    if not (np.isfinite(near).all() and request.within >= 0):
        raise InputError("near must be finite, and within must not be negative")
    question = Question(
        label=request.label,
        id=request.id,
        near=near if request.by_distance or request.within > 0 else None,
        within=request.within or np.inf,
        min_score=processor.settings.min_score,
        room=request.room,
        on=request.on,
        text=request.text,
    )
    found, header = find(objects, question)[: request.limit or None], header_of(objects)
    if not found:
        response.message = why_none(objects, question, config.stuff)
    response.objects = messages.instance_array(header, found, objects.classes)
    for each in found if request.with_points else ():
        xyz = objects.points(each.id)
        # float32 serves PCL and RViz, unless the map is georeferenced.
        cloud = Cloud(xyz if np.abs(xyz).max(initial=0) > 2000 else xyz.astype(np.float32))
        response.points.append(messages.cloud(header, to_table(cloud, True)))
