"""The variables that lead a run's libraries to the models and to their hubs. The user's token is not among them."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from reproof.execution.models.stores import HUGGING_FACE
from reproof.protocol.failure import Failure

# These name only folders of downloads. HF_HOME also has the token and what `datasets` computed, so it stays in HOME.
_FOLDERS = {
    "HF_HUB_CACHE": HUGGING_FACE,
    "HUGGINGFACE_HUB_CACHE": HUGGING_FACE,
    "MODELSCOPE_CACHE": "modelscope",
    "TORCH_HOME": "torch",
}
# Before 4.22, transformers knows only TRANSFORMERS_CACHE. Later releases warn about that variable.
_OLD_TRANSFORMERS = re.compile(r"[0-3]\.|4\.(1?\d|2[01])\.")
_CACHES = "(HF_HOME|HF_HUB_CACHE|HUGGINGFACE_HUB_CACHE|TRANSFORMERS_CACHE|XDG_CACHE_HOME)"
_SETS_A_CACHE = re.compile(rf"""\b{_CACHES}(["']\])? *=(?!=)|(setenv|putenv|setdefault)\(\s*["']{_CACHES}""")
_SETTINGS = re.compile(
    r"(?i:(https?|all|no)_proxy)|HF_ENDPOINT|HUGGINGFACE_CO_RESOLVE_ENDPOINT|MODELSCOPE_DOMAIN"
    r"|(HF_HUB|HF_DATASETS|HF_EVALUATE|TRANSFORMERS)_OFFLINE|HF_HUB_\w+_TIMEOUT|HF_HUB_DISABLE_\w+|DO_NOT_TRACK"
)
_PASSWORD = re.compile(r"^(\w+://)?.*@")


def hub_settings() -> dict[str, str]:
    """The user's proxies and mirrors, without their passwords."""
    return {name: _PASSWORD.sub(r"\1", value) for name, value in os.environ.items() if _SETTINGS.fullmatch(name)}


def hub_folders(packages: Mapping[str, str], repro_text: str) -> dict[str, str]:
    """Each variable, and its folder in a store. A repro that sets a cache of its own gets none.

    `repro_text` has the repro's source, and `NAME=` for each of its variables.
    """
    if _SETS_A_CACHE.search(repro_text):
        return {}
    if _OLD_TRANSFORMERS.match(packages.get("transformers", "")):
        return _FOLDERS | {"TRANSFORMERS_CACHE": "transformers"}
    return dict(_FOLDERS)


def users_hub_cache() -> Path:
    chosen = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE")
    if chosen:
        return Path(chosen).expanduser()
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or Path(caches, "huggingface")
    return Path(home, "hub").expanduser()


def notes_on_credentials(failures: Iterable[Failure], variables: Mapping[str, str]) -> list[str]:
    """What was kept from the run, where a server has asked for it."""
    messages = "\n".join(raised.message for failure in failures for raised in failure.chain)
    if not re.search(r"\b40[137]\b|[Gg]ated repo", messages):
        return []
    shortened = [name for name in hub_settings() if name in variables and variables[name] != os.environ[name]]
    notes = [f"a run gets {name} without its password; add --pass-env {name}" for name in shortened]
    if "HF_TOKEN" not in variables and re.search("huggingface|hf.co|[Gg]ated repo", messages):
        notes.append("a run has no hub token; set HF_TOKEN, and add --pass-env HF_TOKEN")
    return notes
