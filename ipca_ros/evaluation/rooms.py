"""Scoring a model on labelled rooms."""

import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError, blaming
from ipca_ros.evaluation.ap import MIN_POINTS
from ipca_ros.evaluation.metrics import Metrics
from ipca_ros.evaluation.predictions import predict_as_deployed, predict_whole
from ipca_ros.evaluation.submission import IDS, write_submission
from ipca_ros.segmenter import Segmenter


class ScoredRoom(NamedTuple):
    name: str
    metrics: Metrics
    views: dict[str, bytes]  # WebP images by their titles; empty unless they were asked for


@dataclass(frozen=True)
class RoomScorer:
    """Objects of every score count. The segmenter's `min_score` only chooses which are drawn."""

    segmenter: Segmenter
    whole: bool = False  # as the papers do: z up, no tiles, nothing screened
    segments: bool = False  # with `whole`, the data set's own segments are the parts
    draw: bool = False
    submission: Path | None = None  # a folder to fill for ScanNet's benchmark

    def __post_init__(self) -> None:
        if self.submission and IDS.keys().isdisjoint(self.segmenter.model.config.classes):
            raise InputError(
                "the model has none of ScanNet's classes, so a submission would be empty"
            )

    def score(self, source: Source) -> ScoredRoom:
        room, settings, engine = source.read(), self.segmenter.settings, self.segmenter.engine
        lenient = copy.copy(self.segmenter)
        lenient.settings = replace(settings, min_score=0)
        with blaming(source.path), engine.running(settings.threads):
            if self.whole:
                prediction = predict_whole(lenient.model, room, self.segments, engine.grid)
            else:
                prediction = predict_as_deployed(lenient, room)
        if self.submission:
            write_submission(self.submission, source.name, prediction)
        views = {}
        if self.draw:
            from ipca_ros.evaluation.views import room_views  # it imports matplotlib

            views = room_views(room, prediction, settings.min_score)
        return ScoredRoom(source.name, Metrics.of(room, prediction), views)

    def total(self, rooms: list[ScoredRoom]) -> Metrics:
        """Rooms with no labels serve only for a submission."""
        total = Metrics.pooled(room.metrics for room in rooms)
        if not total.objects.instances and not self.submission:
            raise InputError(
                f"the rooms have no labelled object of {MIN_POINTS} points or more to score"
            )
        return total
