"""Posts in, an instruction model's results out, a batch at a time."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar

import torch

from hsadjudicate.models import onednn
from hsadjudicate.models.chat_form import ChatForm, ChatResult
from hsadjudicate.models.chat_template import Encoded
from hsadjudicate.models.device import Device, is_out_of_memory
from hsadjudicate.models.token_tree import EMPTY, PlainTree, SharedTree, TokenPath, can_share

CPU_BATCH_POSTS, CPU_BATCH_TOKENS, CPU_PASS_TOKENS = 16, 1536, 256
GPU_BATCH_POSTS, GPU_BATCH_TOKENS, GPU_PASS_TOKENS = 64, 4096, 2048
# Each of them has logits for the whole vocabulary, which may take a megabyte.
_BATCH_STEMS = 512

K = TypeVar("K")


class ChatEngine(Generic[K]):
    """Runs an instruction model on posts. It takes over the model."""

    def __init__(self, model: Any, device: Device, form: ChatForm) -> None:
        self._device, self._form, self._prompt = device, form, form.prompt
        self._stems = len(form.answers.stems)
        gpu = device.name.startswith("cuda")
        self._most_tokens = GPU_BATCH_TOKENS if gpu else CPU_BATCH_TOKENS
        posts = GPU_BATCH_POSTS if gpu else CPU_BATCH_POSTS
        halve = ", or --precision bfloat16" if device.precision == "float32" else ""
        with device.explaining(f"Take a smaller model{halve}"):
            model = model.to(device.name)
            with torch.inference_mode():
                self.shares_prefix = can_share(
                    model, form.prompt.encode("A post, for a trial.").ids
                )
        self._root = PlainTree(model)
        self._most_posts = 1
        if self.shares_prefix:
            self._root = SharedTree(model, GPU_PASS_TOKENS if gpu else CPU_PASS_TOKENS)
            self._most_posts = max(1, min(posts, _BATCH_STEMS // self._stems))
            if not device.accelerated and (
                device.precision != "float32" or onednn.available(torch.float32)
            ):
                onednn.convert_causal(model, CPU_PASS_TOKENS)
        self._prefix = self._root.add(EMPTY, form.prompt.prefix)

    def run(self, texts: Iterable[tuple[K, str]]) -> Iterator[list[tuple[K, ChatResult]]]:
        """In order, each with its key. A batch halves for good whenever memory runs out."""
        waiting: deque[tuple[K, Encoded]] = deque()
        for key, text in texts:
            waiting.append((key, self._prompt.encode(text)))
            if len(waiting) >= self._most_posts:
                yield self._next_batch(waiting)
        while waiting:
            yield self._next_batch(waiting)

    def _next_batch(self, waiting: deque[tuple[K, Encoded]]) -> list[tuple[K, ChatResult]]:
        batch: list[Encoded] = []
        tokens = 0
        for _, post in waiting:
            tokens += len(post.ids) - len(self._prefix) + self._stems
            if batch and (tokens > self._most_tokens or len(batch) == self._most_posts):
                break
            batch.append(post)
        with self._device.explaining(), torch.inference_mode():
            while True:
                try:
                    return [(waiting.popleft()[0], result) for result in self._results(batch)]
                except RuntimeError as error:
                    if len(batch) == 1 or not is_out_of_memory(error):
                        raise
                    self._most_posts = len(batch) // 2
                    batch = batch[: self._most_posts]

    def _results(self, posts: Sequence[Encoded]) -> list[ChatResult]:
        tree = self._root.fork()
        # A post's answers stand next to it in the row, so that a pass attends to few posts.
        asked = [self._form.ask(tree, post, self._add_post(tree, post.ids)) for post in posts]
        results = self._form.results(tree, asked)
        for at, post in enumerate(posts):
            # No mask hides a NaN, so it may have come from another post in the row.
            if not results[at].is_finite and len(posts) > 1:
                (results[at],) = self._results([post])
            results[at] = replace(results[at], truncated=post.truncated)
        return results

    def _add_post(self, tree: PlainTree, ids: list[int]) -> TokenPath:
        """A post's first letters may join the prefix's last token, which it then can't share."""
        shared = min(len(self._prefix), len(ids) - 1)
        while ids[:shared] != self._prompt.prefix[:shared]:
            shared -= 1
        return tree.add(self._prefix[:shared], ids[shared:])
