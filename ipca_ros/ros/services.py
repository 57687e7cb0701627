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
from ipca_ros.objects.object_map import ObjectMap
from ipca_ros.ros.messages import messages
from ipca_ros.ros.processor import MapProcessor, cause_of, header_of
from ipca_ros.ros.queries import Question, find, why_none
from ipca_ros.ros.state import StateFolder
from ipca_ros.ros.worker import Worker
from ipca_ros.srv import Query, Segment, State

Handler = Callable[[MapProcessor, Any, Any], None]  # fills in the response to a request

_BACKLOG = 500  # jobs of the worker, past which a request is refused


class Services:
    """They exist in every state, and fail with a reason while there is no `processor`."""

    def __init__(self, node: Node, worker: Worker) -> None:
        self.processor: MapProcessor | None = None
        self._node, self._worker = node, worker
        self._wake = node.create_guard_condition(lambda: None)
        for kind, name, handler in ((Query, "query", _query), (State, "save", self._save)):
            node.create_service(kind, f"~/{name}", partial(self._serve, handler))
        slow = (
            (Segment, "segment", _segment),
            (State, "load", self._load),
            (Trigger, "reset", self._reset),
        )
        for kind, name, handler in slow:
            node.create_service(
                kind, f"~/{name}", self._in_turn(handler), callback_group=ReentrantCallbackGroup()
            )

    def _serve(self, handler: Handler, request: Any, response: Any) -> Any:
        try:
            if (processor := self.processor) is None:
                raise InputError("the node is not active")
            handler(processor, request, response)
            response.success = True
        except Exception as error:
            response.message = cause_of(error)
        return response

    def _in_turn(self, handler: Handler) -> Callable[[Any, Any], Any]:
        async def callback(request: Any, response: Any) -> Any:
            done = Future(executor=self._node.executor)

            def job() -> None:
                done.set_result(self._serve(handler, request, response))
                self._wake.trigger()

            if self._worker.backlog >= _BACKLOG:
                response.message = "the node is too busy"
                return response
            self._worker.do(job)
            return await done

        return callback

    def folder(self, processor: MapProcessor) -> StateFolder:
        return StateFolder(processor.settings.state_dir, self._node.get_fully_qualified_name())

    def _save(self, processor: MapProcessor, request: Any, response: Any) -> None:
        response.message = str(self.folder(processor).save(processor.tracker.known, request.name))

    def _load(self, processor: MapProcessor, request: Any, response: Any) -> None:
        path = self.folder(processor).file(request.name)
        processor.restore(ObjectMap.load(path))
        response.message = str(path)

    def _reset(self, processor: MapProcessor, request: Any, response: Any) -> None:
        self._worker.run_newest(None)
        processor.reset()


def _segment(processor: MapProcessor, request: Any, response: Any) -> None:
    result, header = processor.segment(request.cloud), request.cloud.header
    response.cloud = messages.labelled_cloud(header, result, request.cloud.height)
    response.objects = messages.instance_array(header, result.objects, result.classes)
    response.message = "; ".join(result.notes)


def _query(processor: MapProcessor, request: Any, response: Any) -> None:
    objects, config = processor.tracker.known, processor.segmenter.model.config
    near = [request.near.x, request.near.y, request.near.z]
    if not (np.isfinite(near).all() and request.within >= 0):
        raise InputError("near must be finite, and within must not be negative")
    question = Question(
        label=request.label,
        id=request.id,
        near=near if request.by_distance or request.within > 0 else None,
        within=request.within or np.inf,
        min_score=processor.settings.min_score,
    )
    found, header = find(objects, question)[: request.limit or None], header_of(objects)
    if not found:
        response.message = why_none(objects, question, config)
    response.objects = messages.instance_array(header, found, config.classes)
    for each in found if request.with_points else ():
        xyz = objects.points(each.id)
        # float32 serves PCL and RViz, unless the map is georeferenced.
        cloud = Cloud(xyz if np.abs(xyz).max(initial=0) > 2000 else xyz.astype(np.float32))
        response.points.append(messages.cloud(header, to_table(cloud, True)))
