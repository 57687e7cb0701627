"""Which objects a user's words and ids ask for."""

from collections.abc import Sequence
from dataclasses import dataclass

from ipca_ros.cloud import Area, Instance
from ipca_ros.objects import words


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """What can be asked of one object map."""

    objects: Sequence[Instance]
    rooms: Sequence[Area]
    classes: Sequence[str]

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.objects if each.name}

    def meaning(self, word: str) -> words.Meaning:
        return words.resolve(word, self.classes, self.names)

    def select(self, label: str, room: int | str, on: int | str) -> list[Instance]:
        """`label` may be a phrase, such as "the box on the table in the kitchen"."""
        phrase = words.split(label, self.classes, self.names) if label else words.Phrase()
        found = self._called(phrase.label) if phrase.label else list(self.objects)
        for wanted in filter(None, (room, phrase.room)):
            rooms = self._rooms(wanted)
            found = [each for each in found if each.room in rooms]
        for wanted in filter(None, (on, phrase.on)):
            under = {wanted} if not isinstance(wanted, str) else self._ids(wanted)
            found = [each for each in found if each.on in under]
        return found

    def unknown(self, label: str = "", room: int | str = 0, on: int | str = 0) -> str:
        """Names a word that means nothing here, with the nearest that do; empty if all do."""
        phrase = words.split(label, self.classes, self.names) if label else words.Phrase()
        for word in (phrase.label, phrase.room, phrase.on, room, on):
            if word and isinstance(word, str) and not word.isdecimal() and not self.meaning(word):
                nearest = ", ".join(words.nearest(word, self.classes, self.names))
                known = f"the nearest are: {nearest}" if nearest else ""
                known = known or f"there are: {', '.join(self.classes)}"
                return f"there is no class {word!r:.80}; {known}"
        return ""

    def _called(self, word: str) -> list[Instance]:
        """A kind of room asks for all that is in such rooms, unless it is also a kind of thing."""
        meaning = self.meaning(word)
        if meaning.labels or meaning.names:
            return [e for e in self.objects if e.label in meaning.labels or e.name in meaning.names]
        rooms = self._rooms(word) if meaning.room else set()
        return [each for each in self.objects if each.room in rooms]

    def _ids(self, word: str) -> set[int]:
        return {int(word)} if word.isdecimal() else {each.id for each in self._called(word)}

    def _rooms(self, wanted: int | str) -> set[int]:
        if not isinstance(wanted, str) or wanted.isdecimal():
            return {int(wanted)}
        kind = self.meaning(wanted).room
        return {each.id for each in self.rooms if each.kind == kind}
