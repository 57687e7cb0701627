"""One step of the object map: the known objects, weighed against those of a new map.

Each voxel stays with its object until enough looks in a row give it to another. So one bad look
neither drops an object, nor splits it, nor joins it to its neighbour.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ipca_ros.basics.classes import OBJECT, PERSON
from ipca_ros.cloud import Instance
from ipca_ros.maps.columns import Columns
from ipca_ros.objects.absences import Absences, place_of
from ipca_ros.objects.matching import Shapes, match
from ipca_ros.objects.occupancy import Occupancy, by_owner
from ipca_ros.objects.outlines import with_new_boxes
from ipca_ros.objects.tracks import Limits, Scores, Track, Whole, some_of

_MOST_VOTES = 24  # looks that a voxel withstands in a map of scans, which has a few each second
_FOR_EVER = 255  # votes of a voxel that this look cannot judge, or that a user has settled
_SURE = 0.8  # the score at which a thing that turns up in a whole map needs no second sighting
_NAMED_SIGHTINGS, _NAMELESS_SIGHTINGS = 2, 3  # in windows. Most fragments are nameless.
_BETWEEN_SIGHTINGS = 3 * 10**8  # nanoseconds at least, so that a fast computer waits as long
_STEADY = 1.25  # A candidate that grew by more since its last sighting is still coming into view.
_MOST_SIGHTINGS = 6  # after which a candidate is confirmed though it grows
_UNCLAIMED = 0.7  # the share of a candidate's voxels that must be no other object's
_SLIVER = 0.3  # of its voxels; an object that was not found and has fewer left is doubted
_DRIFT = 0.1  # metres; an unseen object follows a larger shift of its neighbours
_MOVED = 0.25  # metres that an object's middle must shift on its own to count as moved
_REMAINS = 0.5  # of its most voxels. With fewer, and most of the others gone, the rest is debris.

_NO_PLACE = np.zeros((0, 3))


@dataclass(frozen=True, eq=False)
class Window:
    """A part of a map of scans. What it lacks has been seen through, and so is gone."""

    core: Columns  # where the map changed
    trusted: Columns  # objects within this were seen with enough around them
    bounds: Columns
    arrived: Callable[[np.ndarray], bool]  # whether [P, 3] voxels fill space that was seen free


@dataclass(frozen=True, eq=False)
class Look:
    """What the model found in a whole map or in a window."""

    objects: Sequence[Instance]  # numbered from 1
    scores: Sequence[Scores]
    occupancy: Occupancy
    points: Callable[[np.ndarray], np.ndarray]  # from [V] objects of voxels, the points of each
    classes: tuple[str, ...]
    stamp: int  # nanoseconds
    limits: Limits
    window: Window | None = None


@dataclass(eq=False)
class _Claim:
    """An object that is to be shown, if it ends with voxels."""

    track: Track
    number: int | None  # its place among the look's objects, if it was found
    before: Track | None = None  # whose voxels it had
    is_cut: bool = False  # It reaches out of the window, and stays as it is.


@dataclass(eq=False)
class Step:
    """`take` fills it in. An object that has just been confirmed has no id yet."""

    look: Look
    last: Occupancy | None  # the whole map before this one
    present: list[Track] = field(default_factory=list)  # that have voxels in this look
    owner: np.ndarray = field(init=False)  # [V] int32, each voxel's place in `present` plus 1
    kept: list[Track] = field(default_factory=list)  # out of view, doubted or unconfirmed
    gone: list[Track] = field(default_factory=list)
    unsettled: list[np.ndarray] = field(default_factory=list)  # [S, 3] that want another look
    moved: dict[int, tuple[float, ...]] = field(default_factory=dict)  # where each id was
    is_another_map: bool = False

    def take(self, known: list[Track]) -> None:
        look = self.look
        # Copies, or one object that is lost from view would hold all of its map's voxels.
        shapes = [each.copy() for each in look.occupancy.objects(len(look.objects))]
        tracks, lost = self._match(known, shapes)
        absences = Absences.of(lost, look.occupancy)
        strangers = [xyz for n, xyz in enumerate(shapes) if n not in tracks and not look.window]
        arrived = sum(map(self._arrived, strangers)) if lost else 0
        if not look.window and absences.show_another_map(len(tracks), arrived):
            lost += [replace(each, place=place_of(each, self.last)) for each in tracks.values()]
            self.kept += [replace(each, doubted=True) for each in lost if each.id]
            self.is_another_map, tracks, claims = True, {}, []
        else:
            claims = self._judge_lost(lost, absences)

        waiting, abstaining = [], []
        for number, xyz in enumerate(shapes):
            before = tracks.get(number)
            if self._is_beyond_judging(xyz, before):
                abstaining.append(number)
                claims += self._leave_alone(before) if before else []
                continue
            track = self._sighted(number, xyz, before)
            if track.is_confirmed and self._is_good(track):
                claims.append(_Claim(track, number, before))
            else:
                waiting.append(_Claim(replace(track, doubted=bool(track.id)), number, before))

        owner, votes = self._vote(claims, abstaining)
        claims += self._admit(waiting, owner, votes, len(claims))
        self._settle(claims, owner, votes)

    def _match(
        self, known: list[Track], shapes: list[np.ndarray]
    ) -> tuple[dict[int, Track], list[Track]]:
        """The track of each new object that was known, and the others. All follow a closure."""
        matches: dict[int, int] = {}
        if known and shapes:
            # An object that is shown has the first claim, and of two such the older.
            ages = np.argsort(np.argsort([-each.id for each in known])) / len(known)
            claims = [0.1 * bool(each.id) + 0.2 * each.is_confirmed for each in known]
            matches, shifts = match(
                Shapes.of([each.xyz for each in known], [each.seen.label for each in known]),
                Shapes.of(shapes, [each.label for each in self.look.objects]),
                claims + 0.1 * ages,
                may_shift=not self.look.window,
            )
            for row in np.flatnonzero(np.linalg.norm(shifts, axis=1) >= _DRIFT):
                placed = replace(known[row], place=place_of(known[row], self.last))
                known[row] = placed.moved(shifts[row])
        tracks = {number: known[row] for number, row in matches.items()}
        for number in [n for n, track in tracks.items() if self._is_debris(track, shapes[n])]:
            self.gone.append(tracks.pop(number))
        lost = (known[row] for row in sorted({*range(len(known))} - {*matches.values()}))
        return tracks, [replace(each, place=place_of(each, self.last)) for each in lost]

    def _is_cut(self, xyz: np.ndarray) -> bool:
        window = self.look.window
        return window is not None and not window.trusted.hold(xyz).all()

    def _has_left(self, track: Track) -> bool:
        return bool(self.look.occupancy.touches(track.whole.sample).mean() < _REMAINS)

    def _is_debris(self, track: Track, xyz: np.ndarray) -> bool:
        """Clearing takes a thing away bit by bit, and the last bits would pass for it."""
        if not self.look.window or not track.id or len(xyz) >= _REMAINS * track.whole.voxels:
            return False
        return not self._is_cut(track.whole.sample) and self._has_left(track)

    def _is_beyond_judging(self, xyz: np.ndarray, before: Track | None) -> bool:
        """What lies in a window's margin gets a window of its own when it changes."""
        window = self.look.window
        if window is None:
            return False
        if before and before.is_confirmed and self._is_cut(before.xyz):
            return True
        return self._is_cut(xyz) and not window.core.hold(xyz).any()

    def _is_good(self, track: Track) -> bool:
        return track.seen.score >= self.look.limits.min_score or bool(track.edit)

    def _leave_alone(self, track: Track) -> list[_Claim]:
        if track.is_confirmed:
            return [_Claim(track, None, track, is_cut=True)]
        self.kept.append(track)
        return []

    def _judge_lost(self, lost: list[Track], absences: Absences) -> list[_Claim]:
        window, claims = self.look.window, []
        for track, present, place_seen, covered in zip(
            lost, absences.present, absences.place_seen, absences.covered, strict=True
        ):
            assert track.place is not None
            # An object from a save of whole maps has a place, which the scans may not have reached.
            place_seen |= bool(window) and not len(track.place)
            if self._is_cut(track.xyz) and place_seen:
                claims += self._leave_alone(track)
            elif not track.id:
                continue
            elif not present and (place_seen or track.seen.label == PERSON):
                self.gone.append(track)
            elif not place_seen:
                # Another furnished room lies where this one did, or another object has its points.
                is_covered = covered and not window and len(self.look.objects) >= 3
                self.kept.append(replace(track, doubted=bool(track.doubted or is_covered)))
            elif (track.is_confirmed and self._is_good(track)) or track.edit:
                claims.append(_Claim(replace(track, doubted=False), None, track))
            else:
                self.kept.append(replace(track, doubted=True))
        return claims

    def _sighted(self, number: int, xyz: np.ndarray, before: Track | None) -> Track:
        look = self.look
        each, scores = look.objects[number], look.scores[number]
        if self._is_cut(xyz) and (before is None or len(xyz) > _STEADY * before.whole.voxels):
            self.unsettled.append(some_of(xyz))
        if before is None:
            track = replace(Track.first(each, xyz, scores, look.stamp), arrived=self._arrived(xyz))
        elif before.is_just_as(each, xyz, scores):
            track = before.sighted_again(each.points, look.stamp)
        else:
            track = before.sighted(each, xyz, scores, look.stamp, look.limits)
            if before.shown and self._has_moved(before, xyz):
                self.moved[before.id] = before.seen.center
                track = replace(track, whole=Whole.of(each, xyz))
        return replace(track, place=_NO_PLACE) if look.window else track

    def _has_moved(self, before: Track, xyz: np.ndarray) -> bool:
        shift = np.linalg.norm(some_of(xyz).mean(0) - before.whole.sample.mean(0))
        is_whole = len(xyz) >= _REMAINS * before.whole.voxels
        return bool(shift > _MOVED) and is_whole and self._has_left(before)

    def _arrived(self, xyz: np.ndarray) -> bool:
        if self.look.window:
            return self.look.window.arrived(xyz)
        if not self.last or self.is_another_map:
            return False
        sample = some_of(xyz)
        return self.last.covers(sample) and bool(self.last.touches(sample).mean() < _REMAINS)

    def _vote(self, claims: list[_Claim], abstaining: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """[V] each voxel's place among the claims plus 1, and [V] its votes.

        Whole maps come seldom, so there a found object takes its new outline at once, and one that
        is not found keeps its old one for a single map.
        """
        occupancy, window = self.look.occupancy, self.look.window
        table = np.zeros(len(self.look.objects) + 1, np.int32)
        owner, votes = np.zeros_like(occupancy.instance), np.zeros(len(occupancy.keys), np.int16)
        for place, claim in enumerate(claims, 1):
            if claim.number is not None:
                table[claim.number + 1] = place
            if claim.before and (window or claim.number is None):
                rows, found = occupancy.locate(claim.before.xyz)
                is_fixed = claim.is_cut or (claim.track.edit and claim.number is None)
                owner[rows] = place
                votes[rows] = _FOR_EVER if is_fixed else claim.before.votes_of(found)
        chosen = table.take(occupancy.instance)
        ballots = 2 * (chosen == owner).view(np.int8) - 1
        if abstaining:
            ballots *= ~np.isin(occupancy.instance, np.array(abstaining) + 1)
        votes += ballots
        is_lost = votes < (1 if window else 0)
        owner, votes = np.where(is_lost, chosen, owner), np.where(is_lost, 1, votes)
        return owner, votes.clip(0, _MOST_VOTES if window else 1)

    def _admit(
        self, waiting: list[_Claim], owner: np.ndarray, votes: np.ndarray, admitted: int
    ) -> list[_Claim]:
        """The candidates and doubted objects that are shown from now on. They take their voxels."""
        instance, claims = self.look.occupancy.instance, []
        loose = np.flatnonzero((owner == 0) & (instance > 0))
        unclaimed = np.bincount(instance.take(loose), minlength=len(self.look.objects) + 1)[1:]
        table = np.zeros(len(unclaimed) + 1, np.int32)
        for claim in waiting:
            track, number = claim.track, claim.number
            assert number is not None
            is_free = unclaimed[number] >= _UNCLAIMED * len(track.xyz)
            if not (self._is_good(track) and is_free):
                self.kept.append(replace(track, streak=0))
            elif self._is_ready(track, claim.before):
                arrived = track.arrived or (not track.id and self._arrived(track.xyz))
                claims.append(_Claim(replace(track, doubted=False, arrived=arrived), number))
                table[number + 1] = admitted + len(claims)
            else:
                self.kept.append(track)
                self.unsettled.append(some_of(track.xyz))
        if claims:
            taken = loose[table.take(instance.take(loose)) > 0]
            owner[taken] = table.take(instance[taken])
            votes[taken] = _MOST_VOTES // 2 if self.look.window else 1
        return claims

    def _is_ready(self, track: Track, before: Track | None) -> bool:
        """Whether it has been seen often enough to be shown."""
        if not self.look.window:
            is_new_ground = not self.last or not self.last.covers(some_of(track.xyz))
            is_first_sight = is_new_ground or self.is_another_map
            return is_first_sight or before is not None or track.seen.score >= _SURE
        is_steady = before is not None and len(track.xyz) < _STEADY * len(before.xyz)
        if track.id:  # It has gone once, and must not do so again lightly.
            wanted = _MOST_SIGHTINGS
        elif track.seen.label != OBJECT:
            wanted = _NAMED_SIGHTINGS
        else:
            wanted = _NAMELESS_SIGHTINGS if is_steady else _MOST_SIGHTINGS
        has_waited = (
            abs(self.look.stamp - track.seen.first_seen) >= (wanted - 1) * _BETWEEN_SIGHTINGS
        )
        is_all_there_is = before is not None and before.seen.last_seen == self.look.stamp
        return track.streak >= wanted and (has_waited or is_all_there_is)

    def _are_plain(self, claims: list[_Claim], owner: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """[claims + 1] whether each won just the voxels that were found, with one vote each.

        In the update of a building nearly all did, and their tracks need no change.
        """
        instance = self.look.occupancy.instance
        is_plain = np.zeros(len(claims) + 1, bool)
        finder = np.zeros(len(self.look.objects) + 1, np.int32)  # the claim of each found object
        for place, claim in enumerate(claims, 1):
            if claim.number is not None:
                finder[claim.number + 1], is_plain[place] = place, claim.track.votes is None
        expected = finder.take(instance)
        odd = np.flatnonzero((owner != expected) | ((votes != 1) & (owner > 0)))
        is_plain[owner[odd]] = is_plain[expected[odd]] = False
        return is_plain

    def _settle(self, claims: list[_Claim], owner: np.ndarray, votes: np.ndarray) -> None:
        """Each claim gets the voxels that it won, and a new box if those are not as found."""
        occupancy = self.look.occupancy
        is_plain = self._are_plain(claims, owner, votes)
        rows, ends = by_owner(owner * ~is_plain.take(owner), len(claims))
        table, reshaped = np.zeros(len(claims) + 1, np.int32), {}
        runs = pairwise([0, *ends.tolist()])
        for place, (claim, (start, end)) in enumerate(zip(claims, runs, strict=True), 1):
            track, own = claim.track, rows[start:end]
            least = _SLIVER * len(track.xyz) if claim.number is None and not track.edit else 0
            stays = claim.is_cut or is_plain[place]
            if len(own) <= least and not stays:
                self.kept.append(replace(track, doubted=True, streak=0))
                continue
            if not stays:
                is_as_found = len(own) == len(track.xyz) and (
                    claim.number is None or (occupancy.instance[own] == claim.number + 1).all()
                )
                if not is_as_found:
                    track = track.with_voxels(occupancy.placed(own))
                    reshaped[len(self.present)] = own
                track = replace(track, votes=votes.take(own).astype(np.uint8))
            self.present.append(track)
            table[place] = len(self.present)
        self.owner = table.take(owner)
        if reshaped:
            look = self.look
            self.present = with_new_boxes(
                self.present, reshaped, occupancy, look.points, look.classes
            )
