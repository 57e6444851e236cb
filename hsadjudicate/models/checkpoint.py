"""Loading a checkpoint: an encoder, a classifier, or an instruction model with its template."""

import ctypes
import json
import os
import platform
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from transformers.utils.hub import cached_file

from hsadjudicate.models.location import RECORD_FILE, LoadError, Location, ask_hub, cause

# `train` names its record in config.json, so that the record's loss is noticed.
RECORD_KEY = "hsadjudicate_training"

T = TypeVar("T")


@dataclass(frozen=True)
class TrainingRecord:
    """What `train` recorded: its recipe, the copy keys of all it read, and the rest as JSON."""

    recipe: str
    seen: frozenset[int]
    facts: dict[str, Any]


@dataclass(frozen=True)
class Checkpoint:
    """A loaded encoder or classifier.

    `outputs` names a classifier's outputs, in order. An encoder has none. `unusable_head` is true
    of a classifier that only its author's code can run. A `regression` counts as `multi_label`, but
    its outputs are no log odds.
    """

    model: Any
    tokenizer: Any
    outputs: tuple[str, ...]
    multi_label: bool
    max_tokens: int
    training: TrainingRecord | None
    unusable_head: bool = False
    regression: bool = False


def load(location: Location) -> Checkpoint:
    """The model in float32 on the CPU."""
    return _cached_first(location, _load)


def _cached_first(location: Location, read: Callable[[Location], T]) -> T:
    """The hub is asked only for what the cache lacks."""
    # Otherwise a model with only .bin weights is sent to an outside conversion service.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    if platform.libc_ver()[0] == "glibc":  # It would keep up to 500 MB of the model before.
        ctypes.CDLL(None).malloc_trim(0)
    try:
        return _attempt(read, location)
    except LoadError as error:
        if not location.on_hub:
            raise
        lack = str(error)
    try:
        ask_hub(location.name_or_path, location.commit)
    except LoadError as error:
        if not location.snapshot.is_dir():
            raise
        raise LoadError(
            f"its copy in {location.snapshot} cannot be used as it is ({lack}), and {error}. One "
            "run with the hub in reach completes a download"
        ) from error
    return _attempt(read, replace(location, download=True))


def _attempt(read: Callable[[Location], T], location: Location) -> T:
    logging: Any = transformers.logging
    logging.set_verbosity_error()
    (logging.enable_progress_bar if location.download else logging.disable_progress_bar)()
    try:
        return read(location)
    except LoadError:
        raise
    # A damaged file raises whatever its parser likes, down to a bare Exception from tokenizers.
    except Exception as error:
        raise LoadError(cause(error)) from error


def _load(location: Location) -> Checkpoint:
    config = location.read(transformers.AutoConfig, **_PLAIN_OUTPUT)
    tokenizer = _load_tokenizer(location)
    model, has_head, unusable_head = _build(location, config)
    training = _training(location) if hasattr(config, RECORD_KEY) else None
    if model.config.get_text_config().pad_token_id is None:
        fallback = tokenizer.pad_token_id if tokenizer.pad_token else tokenizer.eos_token_id
        model.config.get_text_config().pad_token_id = fallback or 0
    return Checkpoint(
        model=model,
        tokenizer=tokenizer,
        outputs=tuple(str(name) for _, name in sorted(config.id2label.items())) if has_head else (),
        multi_label=_is_multi_label(config),
        max_tokens=min(tokenizer.model_max_length, _longest_input(model)),
        training=training,
        unusable_head=unusable_head,
        regression=config.problem_type == "regression",
    )


def count_tokens(location: Location, texts: Iterable[str]) -> list[int]:
    """Each text's length, by the tokenizer of a checkpoint that has been loaded before."""
    tokenizer = _load_tokenizer(location)
    return [len(tokenizer.tokenize(text, verbose=False)) for text in texts]


def _json_file(location: Location, name: str, required: bool) -> Any:
    """None for a missing one that is not `required`."""
    path = cached_file(
        location.name_or_path,
        name,
        _raise_exceptions_for_missing_entries=required,
        _raise_exceptions_for_connection_errors=required,
        **location.keywords,
    )
    return json.loads(Path(path).read_text("utf-8")) if path else None


def _training(location: Location) -> TrainingRecord:
    facts = _json_file(location, RECORD_FILE, required=True)
    seen = frozenset(key for keys in facts.pop("text_hashes").values() for key in keys)
    return TrainingRecord(facts["recipe"], seen, facts)


# A config may ask for other shapes of output, which change no number but break their readers.
_PLAIN_OUTPUT = {"return_dict": True, "output_attentions": False, "output_hidden_states": False}
_CLASSIFIER = "ForSequenceClassification"


def _is_multi_label(config: Any) -> bool:
    if config.problem_type:
        return config.problem_type in ("multi_label_classification", "regression")
    return any("multilabel" in name.lower() for name in config.architectures or ())


def _build(location: Location, config: Any) -> tuple[Any, bool, bool]:
    """The model, whether it has a head, and whether it had one that cannot be used.

    No weight is left random, and none that counts is lost. A class that transformers lacks is a
    classifier if it has just a standard one's weights.
    """
    names = config.architectures or [_CLASSIFIER]
    claimed = any(name.endswith(_CLASSIFIER) for name in names)
    custom = not claimed and set(names).isdisjoint(vars(transformers)["__all__"])  # dir() is slow.
    classifies = claimed or (
        custom and type(config) in transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING
    )
    auto: Any = transformers.AutoModel
    if names[0].endswith("T5EncoderModel"):
        auto, classifies = transformers.AutoModelForTextEncoding, False
    elif classifies:
        auto = transformers.AutoModelForSequenceClassification
    # An absent pooler is drawn at random. No vote uses it, but fine-tuning starts from it.
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model, info = location.read(
            auto,
            config=config,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=custom,
        )
    missing = sorted({*info["missing_keys"], *(key for key, *_ in info["mismatched_keys"])})
    prefix = f"{model.base_model_prefix}."
    body = prefix if classifies else ""
    if lost := [key for key in missing if key.startswith(body) and "pooler" not in key]:
        raise LoadError(f"its weights lack {lost[0]}, which would be left random")
    unused = sorted(key for key in info["unexpected_keys"] if key.endswith(".weight"))
    if dropped := [key for key in unused if _is_in_a_layer(model, key.removeprefix(prefix))]:
        raise LoadError(f"transformers would ignore its {dropped[0]}, and give other numbers")
    beyond_body = [key for key in unused if custom and not key.startswith(prefix)]
    has_head = classifies and not missing and not beyond_body
    # What is left over may also be a pretraining head, which leaves an ordinary encoder.
    had_head = bool(info["mismatched_keys"]) or any("classif" in key for key in beyond_body)
    unusable = not has_head and (had_head or (classifies and not missing))
    return model.eval() if has_head else model.base_model.eval(), has_head, unusable


def _is_in_a_layer(model: Any, key: str) -> bool:
    """Elsewhere, sound checkpoints carry unused weights: pretraining heads, and spare layers."""
    layer = re.match(r"(.+?\.\d+)\.", key)
    return layer is not None and layer[1] in dict(model.base_model.named_modules())


def _longest_input(model: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", 0)
    if positions <= 0:
        return 1 << 30
    # RoBERTa and its kin number positions from just after the padding token.
    skipped = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)
    return int(positions if skipped is None else positions - skipped - 1)


_WRITERS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")


@dataclass(frozen=True)
class ChatCheckpoint:
    """A loaded instruction model.

    `context` is the most tokens of a prompt and its reply. `ends` are the tokens that end any
    reply. `stops` adds those that may end only a part of one.
    """

    model: Any
    tokenizer: Any
    context: int
    ends: frozenset[int]
    stops: frozenset[int]


def load_chat(location: Location, precision: str | None = None) -> ChatCheckpoint:
    """On the CPU. With no `precision` the weights stay as they were saved, which is quickest."""
    dtype = getattr(torch, precision) if precision else "auto"
    return _cached_first(location, partial(_load_chat, dtype))


def _load_chat(dtype: torch.dtype | str, location: Location) -> ChatCheckpoint:
    config = location.read(transformers.AutoConfig, **_PLAIN_OUTPUT)
    auto = _writer_class(config)
    tokenizer = _load_tokenizer(location)
    # A model that reads images may keep its template in a file that no tokenizer reads.
    if not tokenizer.chat_template:
        apart = _json_file(location, "chat_template.json", required=False)
        tokenizer.chat_template = None if apart is None else str(apart["chat_template"])
    if not tokenizer.chat_template:
        raise LoadError(
            "its tokenizer has no chat template, which chat: needs. Take the model's version that "
            "follows instructions, whose name often ends in -Instruct, or serve it and use api:"
        )
    if not is_fast(tokenizer):
        raise LoadError("it has no tokenizer.json, which chat: needs to tell a post from a prompt")
    model, info = location.read(auto, dtype=dtype, output_loading_info=True)
    if lost := sorted(info["missing_keys"]):
        raise LoadError(f"its weights lack {lost[0]}, which would be left random")
    own = model.generation_config.eos_token_id
    ends = frozenset({*(own if isinstance(own, list) else [own]), tokenizer.eos_token_id} - {None})
    special = {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
    stops = ends | (special - {tokenizer.unk_token_id})
    return ChatCheckpoint(model.eval(), tokenizer, _context(model, tokenizer), ends, stops)


def _writer_class(config: Any) -> Any:
    """A model that can also read images is a causal language model when it is given none."""
    names = config.architectures or []
    writes = not names or any(name.endswith(_WRITERS) for name in names)
    if writes and not getattr(config, "is_encoder_decoder", False):
        if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            return transformers.AutoModelForCausalLM
        if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            return transformers.AutoModelForImageTextToText
    remedy = (
        "Serve it and use api:" if writes else "For a classifier or an encoder, leave out chat:"
    )
    raise LoadError(
        f"it is a {names[0] if names else config.model_type}, and chat: needs a causal language "
        f"model. {remedy}"
    )


def _context(model: Any, tokenizer: Any) -> int:
    config = model.config.get_text_config()
    limits = [tokenizer.model_max_length, getattr(config, "max_position_embeddings", None)]
    rope = getattr(config, "rope_parameters", None) or {}
    # Past this length every position is encoded anew, so a post would depend on its batch.
    if rope.get("rope_type") == "longrope":
        limits.append(rope.get("original_max_position_embeddings"))
    return int(min(1 << 30, *(limit for limit in limits if limit and limit > 0)))


_TOKENIZER = "tokenizer.json"
# Older files, whose tokens tokenizer.json holds too.
_LEGACY = ("special_tokens_map.json", "added_tokens.json")


def _load_tokenizer(location: Location) -> Any:
    """With a file missing, transformers quietly makes another one.

    So of a hub model, every file that it reads must be in the cache or known not to exist.
    """
    fetched: set[str] = set()

    def account_for(names: list[str]) -> bool:
        """Whether any had to be asked for."""
        unknown = location.unaccounted(names)
        if unknown and not location.download:
            raise LoadError(f"{unknown[0]} has not been downloaded")
        new = [name for name in unknown if name not in fetched]
        for name in new:
            location.fetch(name)
        fetched.update(new)
        return bool(new)

    if not location.on_hub:
        return _checked_tokenizer(_read_tokenizer(location))
    whole = (location.snapshot / _TOKENIZER).is_file()
    can_tell = location.download or location.records_absences()
    account_for(["tokenizer_config.json", _TOKENIZER, *(_LEGACY if can_tell or not whole else ())])
    tokenizer = _read_tokenizer(location)
    if not (whole and is_fast(tokenizer)) and account_for([*tokenizer.vocab_files_names.values()]):
        tokenizer = _read_tokenizer(location)
    return _checked_tokenizer(tokenizer)


def is_fast(tokenizer: Any) -> bool:
    return hasattr(tokenizer, "backend_tokenizer")


def _read_tokenizer(location: Location) -> Any:
    try:
        return location.read(transformers.AutoTokenizer, split_special_tokens=True)
    except (ImportError, ValueError) as error:
        # Whatever stops transformers from reading a SentencePiece file, it next tries tiktoken.
        if "tiktoken" not in str(error).lower():
            raise
        raise LoadError(
            "its tokenizer's .model file cannot be read as SentencePiece. It is damaged, or you "
            "need `pip install sentencepiece protobuf`"
        ) from error


def _checked_tokenizer(tokenizer: Any) -> Any:
    if len(tokenizer) <= len(set(tokenizer.all_special_tokens)) + 1:
        raise LoadError("it has no tokenizer files, such as tokenizer.json or vocab.txt")
    merges = getattr(tokenizer, "bpe_ranks", None)
    if merges and all(len(pair) < 2 for pair in merges):
        raise LoadError(
            "its bpe.codes was saved in a form that transformers misreads. Copy that file over "
            "from the model that this one was trained from"
        )
    return tokenizer
