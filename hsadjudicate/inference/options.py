"""What a user can say about a run of `infer` or `train`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from hsadjudicate.errors import InputError
from hsadjudicate.formats.input_file import InputFile
from hsadjudicate.formats.options import ImportOptions
from hsadjudicate.formats.plain import read_text
from hsadjudicate.keywords import Pairs, as_names, as_pairs, as_path, within
from hsadjudicate.models.panels import PANELS, Model
from hsadjudicate.models.preparation import RECIPES, Recipe, recipe_named
from hsadjudicate.options import SEEDS, Options, option
from hsadjudicate.records import rater_name
from hsadjudicate.state.scope_options import Where, where_option
from hsadjudicate.text import listed

PRECISIONS = ("float32", "float16", "bfloat16")
MAX_TOKENS = 256


class PromptFile(NamedTuple):
    path: Path
    text: str


def _named(flag: str, shape: str, given: Pairs) -> list[tuple[str, str]]:
    pairs = [(rater_name(name), value.strip()) for name, value in as_pairs(flag, shape, given)]
    for name, value in pairs:
        if not value:
            raise InputError(f'{flag} takes {shape}, not "{name}=".')
    return pairs


def _models(given: Pairs) -> tuple[Model, ...]:
    """A name alone gets no source, which is then the project's to give."""

    def model(one: Pairs) -> Model:
        if isinstance(one, str) and one.strip() and "=" not in one:
            return Model(rater_name(one), "")
        return Model(*_named("--model", "NAME=SOURCE", one)[0])

    pairs = [{k: v} for k, v in given.items()] if isinstance(given, Mapping) else as_names(given)
    models = tuple(map(model, pairs))
    if len({model.name for model in models}) < len(models):
        raise InputError("Two models have the same name. Give each --model a name of its own.")
    return models


def _recipes(given: Pairs) -> dict[str, str]:
    return {name: recipe_named(x).name for name, x in _named("--prepare", "NAME=RECIPE", given)}


def _mapping(given: Pairs) -> dict[str, str]:
    return {x: to for x, to in as_pairs("--map", "FROM=TO", given, last=True) if x}


def _prompts(given: Pairs) -> dict[str, PromptFile]:
    prompts = {}
    for name, file in _named("--prompt", "NAME=FILE", given):
        path = as_path(file)
        prompts[name] = PromptFile(path, read_text(path).strip())
        if not prompts[name].text:
            raise InputError(f"The prompt in {path} is empty.")
    return prompts


def _fit_on_option(default: str, heading: str = "") -> Any:
    return option(
        "--fit-on RATER",
        "Learn from this rater's labels, the `final` ones, or `final+model` with those of `rule "
        f"model`. Default: {default}.",
        heading=heading,
    )


def _device_option() -> Any:
    return option("--device NAME", "cpu, mps, cuda or cuda:N. Default: a GPU if there is one.")


@dataclass(frozen=True)
class InferOptions(Options):
    """The options of `hsadjudicate infer`. No choice of posts narrows a head's fitting."""

    panel: str | None = option(
        "--panel",
        "Three models. mixed needs no labels to start. All but multilingual know only English.",
        choices=PANELS,
        heading="Models and posts",
    )
    models: tuple[Model, ...] = option(
        "--model NAME=SOURCE",
        "A hub id or a folder, in place of a panel. With nli: before it, the model votes by the "
        "labels' definitions, and with chat: by a prompt. api:MODEL asks a server, and "
        "head:PROJECT:RATER runs a head that was fitted in another project. NAME alone is a model "
        "that the project has, on any question.",
        (),
        keyword="models",
        many=True,
        read=_models,
    )
    mapping: Mapping[str, str] = option(
        "--map FROM=TO",
        "Read a model's answer FROM, or a FILE's, as the label TO.",
        {},
        many=True,
        read=_mapping,
    )
    prepare: Mapping[str, str] = option(
        "--prepare NAME=RECIPE",
        f"This model's text preparation: {listed(list(RECIPES))}.",
        {},
        many=True,
        read=_recipes,
    )
    split: str | None = option(
        "--split NAME", "Only this split. With a FILE, it names the file's split instead."
    )
    where: Where = where_option()
    sample: int | None = option(
        "--sample N",
        "Only so many posts, drawn at random. They are the same for every model, and a larger "
        "sample holds a smaller.",
        type=int,
    )
    seed: int | None = option(
        "--seed N", "For --sample and --examples. Default: 0.", bounds=SEEDS, type=int
    )
    limit: int | None = option(
        "--limit N",
        "Stop after the first N posts that lack a vote. To judge a model, use --sample.",
        type=int,
    )
    refit: bool = option(
        "--refit", "Replace the votes of fitted heads, and of models whose settings changed.", False
    )
    device: str | None = _device_option()
    precision: str | None = option(
        "--precision",
        "Default: float16 on CUDA, else float32. bfloat16 is faster on a CPU that has "
        "instructions for it, and moves probabilities a little.",
        choices=PRECISIONS,
    )

    fit_on: str | None = _fit_on_option("the reference", heading="Fitted heads")
    fit_split: str | None = option(
        "--fit-split NAME",
        "Fit heads on this split, and take --examples from it. Default for heads: train if there "
        "is one, else all labelled posts.",
    )
    fit_head: tuple[str, ...] = option(
        "--fit-head NAME",
        "Give this classifier a fitted head in place of its own.",
        (),
        many=True,
        read=as_names,
    )

    prompts: Mapping[str, PromptFile] = option(
        "--prompt NAME=FILE",
        "This model's prompt, in place of one from the guidelines.",
        {},
        keyword="prompts",
        many=True,
        read=_prompts,
        heading="Language models",
    )
    examples: int | None = option(
        "--examples N",
        "Put N decided posts in the prompt, by default from neither test nor the --split. The "
        "model never votes on them or their copies. Later runs keep them, until --refit.",
        type=int,
    )
    explain: bool | None = option(
        "--explain/--no-explain",
        "Store a chat: or api: model's explanation with each vote. Default: as in its last run.",
    )
    retry: bool = option("--retry", "Ask again where a model refused or was unreadable.", False)
    max_tokens: int = option(
        "--max-tokens N",
        "The longest answer of a chat: or api: model, with its thoughts.",
        MAX_TOKENS,
        show_default=True,
    )
    base_url: str | None = option(
        "--base-url URL",
        "The server of api: models. Default: $OPENAI_BASE_URL. The key is $OPENAI_API_KEY.",
        repr=False,
    )
    concurrency: int = option("--concurrency N", "Requests at a time.", 8, show_default=True)
    timeout: float = option(
        "--timeout SECONDS", "For each request.", 120.0, bounds=(0.01, 86_400), show_default=True
    )
    yes: bool = option("--yes", "Send posts to the server without asking.", False, also=["-y"])

    def __post_init__(self) -> None:
        for name in ("sample", "limit", "concurrency", "max_tokens"):
            count, flag = getattr(self, name), self.flags()[name].name
            if count is not None and not (isinstance(count, Integral) and int(count) > 0):
                raise InputError(f"{flag} takes a whole number from 1 up, not {count!r}.")
        within("--concurrency", self.concurrency, 1, 1000)
        if not (
            self.examples is None or (isinstance(self.examples, Integral) and self.examples >= 0)
        ):
            raise InputError(f"--examples takes a whole number from 0 up, not {self.examples!r}.")
        if self.seed is not None and not (self.sample or self.examples):
            raise InputError("--seed chooses the posts of --sample N or --examples N, so give one.")

    def choice_of_posts(self) -> list[str]:
        """The flags that choose the posts, each followed by its value."""
        flags = ("split", "where", "sample", "seed") if self.sample else ("split", "where")
        return self.words({flag: getattr(self, flag) for flag in flags})


@dataclass(frozen=True)
class TrainOptions(Options):
    """The options of `hsadjudicate train`, beside those of its `Schedule`."""

    fit_on: str | None = _fit_on_option("final")
    split: str | None = option(
        "--split NAME", "Default: train if there is one, else all labelled posts."
    )
    recipe: Recipe | None = option(
        "--prepare RECIPE",
        f"The text preparation: {listed(list(RECIPES))}. Default: tweet.",
        read=recipe_named,
    )
    device: str | None = _device_option()


def check_import(files: Sequence[Path], options: ImportOptions) -> None:
    """Refuse what `infer` was told to import before any model is downloaded for it."""
    if options.dry_run:
        raise InputError("`infer` has no dry run. Try it on a few posts with --sample.")
    if not files and replace(options, mapping={}) != ImportOptions():
        raise InputError(
            "The options of `import` need a FILE. To choose what heads are fitted on, use "
            "--fit-on and --fit-split."
        )
    for file in files:
        if not file.is_dir():
            InputFile(file, options)  # Refuses what is not a file.
