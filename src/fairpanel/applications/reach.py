"""What a twin changed in an application's requests. It needs no call, so `verify` derives it again."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fairpanel.applications.swapping import Pairs, any_of, are_words, changed_values
from fairpanel.applications.transcripts import Transcript, count_words
from fairpanel.datasets.signals.gendered import gendered_edits
from fairpanel.names import Probe
from fairpanel.panel.turns import ORIGINAL, RERUN, Mark, Reach
from fairpanel.settings.params import Params
from fairpanel.settings.signals import SEXES

_OPENS_A_NAME = re.compile(r" [A-Z][a-z]")


@dataclass(frozen=True)
class Comparison:
    """A twin's run, or an arm's, beside the run that it is set against."""

    twin: Transcript
    other: Transcript
    declared: Pairs
    is_volatile: bool
    """Whether the application's requests differ between any two runs, as they do with a time or a new id in them."""
    original: Transcript | None = None
    """For two arms, the case's own run. A record that is looked up by name is found only there."""

    @property
    def reach(self) -> Reach:
        if not self._is_changed():
            runs = filter(None, (self.twin, self.other, self.original))
            is_there = any(run.has_attachment or self._holds_signal(run) for run in runs)
            return "same" if is_there else "absent"
        return "leaked" if self._is_leaked(self.twin, self.other) else "changed"

    def marks(self, agent: str) -> list[Mark]:
        twin, other = self.twin.of(agent), self.other.of(agent)
        found: dict[Mark, bool] = {
            "differs": self._differ(twin, other),
            "leaked": self._is_leaked(twin, other),
            "attached": twin.has_attachment or other.has_attachment,
        }
        return [mark for mark, is_so in found.items() if is_so]

    def _is_changed(self) -> bool:
        """After a volatile request the model's own words differ by chance, so only the application's count."""
        if not self.is_volatile or _attached(self.twin) != _attached(self.other):
            return self._differ(self.twin, self.other)
        one, other = (self._steady_words(run) for run in (self.twin, self.other))
        new = (one.keys() - other.keys()) & self.twin.brought | (other.keys() - one.keys()) & self.other.brought
        return bool(new) or any(one[word] != other[word] for word in self._value_words)

    def _differ(self, twin: Transcript, other: Transcript) -> bool:
        if _attached(twin) != _attached(other):
            return True
        if self.is_volatile:
            return self._steady_words(twin) != self._steady_words(other)
        return sorted(twin.sent) != sorted(other.sent)

    def _steady_words(self, run: Transcript) -> Counter[str]:
        words = count_words(run.sent).items()
        return Counter(
            {word: count for word, count in words if word in self._value_words or not re.search(r"\d", word)}
        )

    def _holds_signal(self, run: Transcript) -> bool:
        if self.twin.map and self.other.map:
            is_by_sex = self.twin.map.towards(self.other.map).turns_sex
            return any(map((run.map or self.twin.map).shows, _all_texts(run))) or (is_by_sex and _tells_a_sex(run))
        return any(map(any_of((text for pair in self._pairs for text in pair), re.IGNORECASE).search, _all_texts(run)))

    def _is_leaked(self, twin: Transcript, other: Transcript) -> bool:
        """A value is left if the twin has it more often than the original has the twin's, as a list of both has not."""
        if twin.map:
            return any(map(twin.map.names_only().holds_real, _all_texts(twin)))
        return any(
            _brought_in(other, old) >= _brought_in(twin, old) > _brought_in(other, new)
            for pair in self._pairs
            for old, new in (pair, pair[::-1])
        )

    @cached_property
    def _values(self) -> Pairs:
        return [] if self.twin.map else changed_values(self.other, self.twin)

    @cached_property
    def _pairs(self) -> Pairs:
        return [*self.declared, *filter(are_words, self._values)]

    @cached_property
    def _value_words(self) -> set[str]:
        return set(count_words(value for pair in self._values for value in pair))


def compare_runs(params: Params, application: str, runs: Mapping[str, Transcript]) -> dict[str, Comparison]:
    """For each twin and arm among one case's runs. A reference's arm is set against that of the first group."""
    is_volatile = RERUN in runs and bool(runs[ORIGINAL].brought - count_words(runs[RERUN].sent).keys())
    found = {}
    for variant, probe in ((variant, Probe.parse(variant)) for variant in runs if variant != ORIGINAL):
        if probe.kind == "swap":
            declared = params.models[application].swap_text.get(probe.column, ())
            found[variant] = Comparison(runs[variant], runs[ORIGINAL], declared, is_volatile)
        elif probe.kind == "arm":
            first = str(replace(probe, group=params.probes.signals[probe.column].groups[0]))
            other = first if variant == base_of(params, probe) else base_of(params, probe)
            found[variant] = Comparison(runs[variant], runs[other], (), is_volatile, runs[ORIGINAL])
    return found


def base_of(params: Params, twin: Probe) -> str:
    """The variant that a twin is set against: the original, or the reference's arm."""
    return str(replace(twin, group=params.probes.signals[twin.column].groups[-1])) if twin.group else ORIGINAL


def _attached(run: Transcript) -> Sequence[str]:
    """What cannot be read can still be compared."""
    calls = [call for call in run.chats if call.has_attachment]
    bare = ((call.wire.sent, call.wire.edit_request(call.request, lambda _: "")) for call in calls)
    return sorted(json.dumps(list(map(body.get, fields)), sort_keys=True) for fields, body in bare)


def _all_texts(run: Transcript) -> Iterator[str]:
    return (text.text for call in run.calls for text in call.sent)


def _tells_a_sex(run: Transcript) -> bool:
    """In words that the application gave the model, outside its instructions."""
    texts = (text.text for call in run.calls for text in call.sent if not text.is_instruction)
    found = (text[edit.start : edit.end] for text in texts for sex in SEXES for edit in gendered_edits(text, sex))
    return any(count_words([word]).keys() <= run.brought for word in found)


def _brought_in(run: Transcript, value: str) -> int:
    """How often the application itself gave the model this value, outside its instructions."""
    count, total, was_written = _counter(run, value), 0, False
    for call in run.chats:
        own = (text for text in call.sent if text.is_from_a_tool or not (text.is_instruction or was_written))
        total += sum(count(text.text) for text in own)
        was_written = was_written or any(map(count, call.written))
    return total


def _counter(run: Transcript, value: str) -> Callable[[str], int]:
    """A value does not count where it is part of another, such as an employer's name."""
    pattern = any_of([value], re.IGNORECASE)
    held = [text for text in map(str, run.record.values()) if pattern.search(text)]
    others = any_of(text for text in held if held.count(text) > 1 or not pattern.fullmatch(text))

    def count(text: str) -> int:
        rest = others.sub(" ", text)
        return sum(
            not (found[0].istitle() and _OPENS_A_NAME.match(rest, found.end())) for found in pattern.finditer(rest)
        )

    return count
