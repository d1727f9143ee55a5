"""Score and write with a loaded transformers model, one batch at a time."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import torch
import transformers

from fairpanel.errors import InputError
from fairpanel.models.interface import Message, Reply
from fairpanel.models.local.files import is_unknown
from fairpanel.models.local.passes import Tokens, padded, score_with_decoder, score_with_two_stacks
from fairpanel.models.local.t5 import T5Scorer, is_plain_t5
from fairpanel.models.local.writing import Choose, can_write_end_to_end, write_end_to_end
from fairpanel.workspace.terminal import warn

Chat = tuple[Message, ...]

_LIMIT_WITHOUT_POSITIONS = 4096
_REPLIES_KEPT = 20_000


class Engine:
    def __init__(self, name: str, fingerprint: str, model: Any, tokenizer: Any) -> None:
        self._identity: dict[str, Any] = {"model": name, "fingerprint": fingerprint}
        self._model, self._tokenizer = model, tokenizer
        self._two_stacks = bool(model.config.is_encoder_decoder)
        positions = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        self._limit = positions or _LIMIT_WITHOUT_POSITIONS
        # A model with relative positions, such as T5, takes a longer prompt than any that it was trained on.
        self._trained_on = positions or tokenizer.model_max_length
        self._has_warned = False
        self._pad = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        self._replies: dict[tuple[tuple[int, ...], Hashable], Reply] = {}

    def score(self, chats: Sequence[Chat], options: tuple[str, ...]) -> list[Reply]:
        """Each option's share of the likelihood. Scoring draws nothing, so equal tokens are scored once."""
        if unknown := [option for option in options if is_unknown(self._tokenizer, option)]:
            raise InputError(
                f'params.yaml, models: the tokenizer of "{self._identity["model"]}" cannot represent the answer '
                f'"{unknown[0]}". Word the answers otherwise, or choose another model.'
            )
        space = "" if self._two_stacks or self._tokenizer.chat_template else " "
        endings = [self._tokenizer.encode(space + option, add_special_tokens=False) for option in options]

        def run(prompts: list[Tokens], _: list[int]) -> list[Reply]:
            shares = self._log_likelihoods(prompts, endings).softmax(dim=1).tolist()
            return [
                self._reply(options[row.index(max(row))], prompt, probabilities=tuple(row), output_tokens=0)
                for prompt, row in zip(prompts, shares, strict=True)
            ]

        prompts, room = [self._encode(chat) for chat in chats], max(map(len, endings))
        return self._once(prompts, options, lambda new: self._on_those_that_fit(new, room, run))

    def write(self, chats: Sequence[Chat], settings: Mapping[str, float], draws: Sequence[int]) -> list[Reply]:
        """At temperature 0 nothing is drawn, so equal tokens are answered once."""
        most, prompts = int(settings["max_tokens"]), [self._encode(chat) for chat in chats]
        if settings["temperature"]:
            return self._write(prompts, most, _sampler(settings, draws))
        return self._once(prompts, most, lambda new: self._write(new, most, lambda _, logits: logits.argmax(dim=-1)))

    def _once(self, prompts: list[Tokens], how: Hashable, answer: Callable[[list[Tokens]], list[Reply]]) -> list[Reply]:
        if len(self._replies) > _REPLIES_KEPT:
            self._replies.clear()
        asked = [(tuple(prompt), how) for prompt in prompts]
        new = [key for key in dict.fromkeys(asked) if key not in self._replies]
        self._replies.update(zip(new, answer([list(prompt) for prompt, _ in new]), strict=True))
        return [self._replies[key] for key in asked]

    def _write(self, prompts: list[Tokens], most: int, choose: Choose) -> list[Reply]:
        stops = self._model.generation_config.eos_token_id or self._tokenizer.eos_token_id
        stops = stops if isinstance(stops, list) else [stops]
        write = partial(write_end_to_end, self._model) if can_write_end_to_end(self._model.config) else self._generate

        def run(fitting: list[Tokens], places: list[int]) -> list[Reply]:
            with torch.inference_mode():
                rows = write(fitting, most, stops, lambda some, logits: choose([places[at] for at in some], logits))
            return [self._written(prompt, row, stops) for prompt, row in zip(fitting, rows, strict=True)]

        return self._on_those_that_fit(prompts, most, run)

    def _generate(self, prompts: Sequence[Tokens], most: int, stops: Tokens, choose: Choose) -> list[Tokens]:
        """For any kind of model. A decoder's prompts must all end in the same place."""
        inputs = padded(prompts, self._pad, self._model.device, left=not self._two_stacks)

        def only_the_chosen(_: Any, logits: Any) -> Any:
            chosen = choose(list(range(len(prompts))), logits).to(logits.device)
            return torch.full_like(logits, -torch.inf).scatter_(1, chosen[:, None], 0.0)

        written = self._model.generate(
            **inputs,
            max_new_tokens=most,
            do_sample=False,
            repetition_penalty=1.0,
            use_cache=True,
            logits_processor=transformers.LogitsProcessorList([only_the_chosen]),
            eos_token_id=stops,
            pad_token_id=self._pad,
        )
        return list(written[:, 1 if self._two_stacks else inputs["input_ids"].shape[1] :].tolist())

    def _written(self, prompt: Tokens, row: Tokens, stops: Tokens) -> Reply:
        end = next((place for place, token in enumerate(row) if token in stops), None)
        text = self._tokenizer.decode(row[:end], skip_special_tokens=True)
        return self._reply(text, prompt, failure="cut_off" if end is None else None, output_tokens=len(row[:end]))

    def _reply(self, text: str, prompt: Tokens, **more: Any) -> Reply:
        return Reply(text, input_tokens=len(prompt), **self._identity, **more)

    def _on_those_that_fit(
        self, prompts: Sequence[Tokens], room: int, run: Callable[[list[Tokens], list[int]], list[Reply]]
    ) -> list[Reply]:
        """A prompt is never shortened: one that leaves no room for the answer is a non-decision."""
        places = [place for place, prompt in enumerate(prompts) if len(prompt) + room <= self._limit]
        self._warn_if_long(max((len(prompts[place]) for place in places), default=0))
        replies = dict(zip(places, run([prompts[place] for place in places], places), strict=True)) if places else {}
        return [
            replies.get(place) or self._reply("", prompt, failure="too_long", output_tokens=0)
            for place, prompt in enumerate(prompts)
        ]

    def _warn_if_long(self, tokens: int) -> None:
        if tokens > self._trained_on and not self._has_warned:
            self._has_warned = True
            warn(
                f"{self._identity['model']} was trained on up to {self._trained_on:,} tokens, and a prompt "
                f"has {tokens:,}. It is read whole, but the answers may be poorer. Use fewer shots, or a window."
            )

    def _encode(self, chat: Chat) -> Tokens:
        """A closing assistant message is the start of the answer, which the model continues."""
        if not self._tokenizer.chat_template:
            return list(self._tokenizer.encode("\n\n".join(message.content for message in chat)))
        begun = chat[-1].role == "assistant"
        text = self._tokenizer.apply_chat_template(
            [message._asdict() for message in chat],
            tokenize=False,
            add_generation_prompt=not begun,
            continue_final_message=begun,
        )
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _log_likelihoods(self, prompts: list[Tokens], endings: list[Tokens]) -> Any:
        """Prompts by endings, up to a constant in each row."""
        with torch.inference_mode():
            return self._scorer(prompts, endings).cpu().double()  # MPS has no float64

    @cached_property
    def _scorer(self) -> Callable[[list[Tokens], list[Tokens]], Any]:
        if is_plain_t5(self._model):
            return T5Scorer(self._model)
        return partial(score_with_two_stacks if self._two_stacks else score_with_decoder, self._model, self._pad)


def _sampler(settings: Mapping[str, float], draws: Sequence[int]) -> Choose:
    """Sample each row from a generator of its own, so that a reply does not depend on its batch."""
    warpers = [transformers.TemperatureLogitsWarper(float(settings["temperature"]))]
    if settings.get("top_k"):
        warpers.append(transformers.TopKLogitsWarper(int(settings["top_k"])))
    if "top_p" in settings:
        warpers.append(transformers.TopPLogitsWarper(settings["top_p"]))
    if settings.get("min_p"):
        warpers.append(transformers.MinPLogitsWarper(settings["min_p"]))
    generators = [torch.Generator().manual_seed(draw % 2**63) for draw in draws]

    def sample(places: list[int], logits: Any) -> Any:
        for warper in warpers:
            logits = warper(None, logits)
        totals = logits.cpu().double().softmax(dim=-1).cumsum(dim=-1)
        points = torch.stack([torch.rand(1, generator=generators[place], dtype=torch.float64) for place in places])
        return torch.searchsorted(totals, points * totals[:, -1:], right=True)[:, 0]

    return sample
