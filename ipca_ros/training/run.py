"""A training run: its stages in turn, with validation and checkpoints."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch.utils.data import DataLoader

from ipca_ros.basics.distributed import ProcessGroup
from ipca_ros.datasets.source import Source
from ipca_ros.errors import InputError
from ipca_ros.evaluation.metrics import Metrics
from ipca_ros.evaluation.predictions import predict_whole
from ipca_ros.method.model.file import load_model, save_model
from ipca_ros.method.model.ipca import IPCA
from ipca_ros.training import rehearsal
from ipca_ros.training.data import Batches, class_statistics
from ipca_ros.training.journal import Journal
from ipca_ros.training.recipe import Recipe, Stage
from ipca_ros.training.rooms import Census, prepared
from ipca_ros.training.stages import starting_model
from ipca_ros.training.trainer import Trainer

# Wraps so many items under a description, to show progress.
Watcher = Callable[[Iterable[Any], int, str], Iterable[Any]]


@dataclass(eq=False)
class Run:
    stages: Sequence[Stage]
    training: Sequence[Source]
    validation: Sequence[Source]
    out: Path
    start: Path | None = None  # a model
    device: torch.device = torch.device("cpu")
    processes: ProcessGroup = ProcessGroup()
    workers: int = 0  # processes that prepare the batches
    watch: Watcher = lambda items, *_: items

    def __post_init__(self) -> None:
        rooms = len(self.training)
        self.stages = [replace(s, recipe=s.recipe.for_rooms(rooms)) for s in self.stages]
        sizes = [
            (source.name, sum(file.stat().st_size for file in source.files if file.exists()))
            for source in self.training
        ]
        self._before = load_model(self.start) if self.start else None
        identity = hashlib.sha256(repr((self.stages, sizes)).encode())
        identity.update(self.start.read_bytes() if self.start else b"")
        self.journal = Journal(self.out, identity.hexdigest())
        self._best = -1.0  # AP50
        self._mixed: Sequence[Source] = ()

    def __call__(self, resume: bool = True) -> Iterator[str]:
        """Trains, and yields the lines to report. Every process must see it through."""
        saved = self.journal.unfinished() if resume and self.processes.leads else None
        # Only the leader's machine need have the checkpoint.
        saved = self.processes.gather([saved])[0]
        census = self._check()
        self._mixed, unseen = self._generate()
        before, done = self._before, 0
        resumed_stage, resumed_step = (saved["stage"], saved["step"]) if saved else (0, 0)
        with self.journal.logging(resumed_step) if self.processes.leads else nullcontext():
            for number, stage in enumerate(self.stages):
                model = starting_model(stage, before, census)
                if number >= resumed_stage:
                    trainer = self._trainer(model.to(self.device), stage.recipe)
                    if saved and number == resumed_stage:
                        trainer.restore(saved["trainer"])
                        self._best = saved["best"]
                        yield f"resuming after step {resumed_step}, from {self.journal.checkpoint}"
                    yield f"stage {number + 1} of {len(self.stages)}: {stage.recipe.steps} steps"
                    yield from self._train(trainer, number, done)
                before, done = model.cpu(), done + stage.recipe.steps
        assert before
        if stuff := [name for name in census.without_instances if name in before.config.stuff]:
            yield f"these classes have no instances, and form no objects: {', '.join(stuff)}"
        if self._before and unseen:
            yield rehearsal.report(self._before, before, unseen, self.processes)
        if self.processes.leads:
            self.journal.finish()

    def _generate(self) -> tuple[Sequence[Source], Sequence[Source]]:
        """Rooms to mix in and rooms to check on, if any stage has rehearsal."""
        recipes = [stage.recipe for stage in self.stages]
        draws = round(sum(each.steps * each.batch * each.rehearsal for each in recipes))
        if not draws:
            return (), ()
        folder, (mixed, unseen) = self.journal.generated, rehearsal.seeds(draws)
        own = self.processes.share([*mixed, *unseen])
        rehearsal.generated(folder, self.watch(own, len(own), "Generating"))
        self.processes.gather([None])  # All wait here, and then find the others' rooms on disk.
        return rehearsal.generated(folder, mixed), rehearsal.generated(folder, unseen)

    def _check(self) -> Census:
        """All that can be found wrong before the first step."""
        census, held_out = (
            Census.of(self.watch(sources, len(sources), "Checking"))
            for sources in (self.training, self.validation)
        )
        before, bare = self._before, census.without_segments or held_out.without_segments
        for stage in self.stages:
            before, recipe = starting_model(stage, before, census), stage.recipe
            if recipe.segments and bare:
                raise InputError(f"{bare.path} has no segments: set `segments: false`")
            if recipe.batch % (pieces := self.processes.size * recipe.accumulate):
                raise InputError(
                    f"a batch of {recipe.batch} cannot be cut in {pieces} equal pieces"
                )
        return census

    def _trainer(self, model: IPCA, recipe: Recipe) -> Trainer:
        statistics = class_statistics([*self.training, *self._mixed], model.config)
        voxels, radius, size = (each.to(model.device) for each in statistics)
        model.class_radius = torch.where(radius > 0, radius, model.class_radius)
        model.class_voxels = torch.where(size > 0, size, model.class_voxels)
        weights = (voxels / voxels.sum()).clamp(min=1e-3) ** -recipe.class_balance
        return Trainer(model, recipe, self.processes, weights)

    def _train(self, trainer: Trainer, stage: int, done: int) -> Iterator[str]:
        """`done` steps belong to the earlier stages."""
        model, recipe, first = trainer.model, trainer.recipe, trainer.steps_taken
        classes = model.config.classes
        known = self._before.config.classes if self._before and self._mixed else classes
        new_classes = [number for number, name in enumerate(classes) if name not in known]
        batches = DataLoader(
            Batches(self.training, model.config, recipe, self.processes, self._mixed, new_classes),
            batch_size=None,
            sampler=range(first, recipe.steps),
            num_workers=self.workers,
            # A forked worker cannot use OpenMP once its parent has.
            multiprocessing_context="spawn" if self.workers else None,
        )
        recent = defaultdict(list)
        for step, pieces in enumerate(self.watch(batches, len(batches), "Training"), first + 1):
            rate, last = trainer.learning_rate, step == recipe.steps
            losses = trainer.step(pieces, scoring=step > recipe.scoring_from * recipe.steps)
            self.journal.log("loss", losses, done + step)
            self.journal.log("schedule", {"learning_rate": rate}, done + step)
            for name, loss in losses.items():
                recent[name].append(loss)
            validating = self.validation and (last or step % recipe.validate_every == 0)
            if not (validating or last or step % recipe.save_every == 0):
                continue

            self.processes.follow_leader(
                model.buffers()
            )  # each process has its own norms' statistics
            means = "  ".join(f"{name} {fmean(values):.3f}" for name, values in recent.items())
            lines = [f"step {done + step}  {means}"]
            recent.clear()
            if validating:
                lines.append(self._validate(model, recipe, done + step, stage))
            if self.processes.leads:
                save_model(model, self.out)
                state = trainer.state()
                self.journal.save(stage=stage, step=done + step, best=self._best, trainer=state)
            yield from lines

    def _validate(self, model: IPCA, recipe: Recipe, step: int, stage: int) -> str:
        share = self.processes.share(self.validation)
        rooms = map(prepared, self.watch(share, len(share), "Validating"))
        all_metrics = (
            Metrics.of(room, predict_whole(model, room, recipe.segments)) for room in rooms
        )
        figures = Metrics.pooled(self.processes.gather(all_metrics)).means()
        self.journal.log("validation", figures, step)
        line = "  ".join(f"{name} {value:.1f}" for name, value in figures.items())
        if stage == len(self.stages) - 1 and figures.get("ap50", -1) > self._best:
            self._best, line = figures["ap50"], f"{line}  (the best so far: {self.journal.best})"
            if self.processes.leads:
                save_model(model, self.journal.best)
        return f"validation  {line}"
