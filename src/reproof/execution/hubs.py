"""Models from a hub are downloaded once, into a folder that all runs share. The user's token stays out of them."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from reproof.environments.cache.store import Cache
from reproof.environments.context import Context
from reproof.protocol.failure import Failure

# Only folders of downloads. HF_HOME also has the token and what `datasets` computed, so it stays in the run's home.
_FOLDERS = {
    "huggingface": ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"),
    "modelscope": ("MODELSCOPE_CACHE",),
    "torch": ("TORCH_HOME",),
}
# Releases that know neither of those variables. Later ones warn about this one.
_OF_OLD_RELEASES = {"transformers": (r"[0-3]\.|4\.(1?\d|2[01])\.", "TRANSFORMERS_CACHE")}
_CACHES = "(HF_HOME|HF_HUB_CACHE|HUGGINGFACE_HUB_CACHE|TRANSFORMERS_CACHE|XDG_CACHE_HOME)"
_OWN_CHOICE = re.compile(rf"""\b{_CACHES}(["']\])? *=(?!=)|(setenv|putenv|setdefault)\(\s*["']{_CACHES}""")
_SETTINGS = re.compile(
    r"(?i:(https?|all|no)_proxy)|HF_ENDPOINT|HUGGINGFACE_CO_RESOLVE_ENDPOINT|MODELSCOPE_DOMAIN"
    r"|(HF_HUB|HF_DATASETS|HF_EVALUATE|TRANSFORMERS)_OFFLINE|HF_HUB_\w+_TIMEOUT|HF_HUB_DISABLE_\w+|DO_NOT_TRACK"
)
_PASSWORD = re.compile(r"^(\w+://)?.*@")


def models_folder(cache: Cache) -> Path:
    (folder := cache.folder("models")).mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def hub_variables(folder: Path, packages: Mapping[str, str], repro_text: str) -> dict[str, str]:
    """`repro_text` has the repro's source, and `NAME=` for its variables. A repro that sets a cache gets its own."""
    places = {name: folder / hub for hub, names in _FOLDERS.items() for name in names}
    for package, (releases, name) in _OF_OLD_RELEASES.items():
        if re.match(releases, packages.get(package, "")):
            places[name] = folder / package
    settings = {name: _PASSWORD.sub(r"\1", value) for name, value in os.environ.items() if _SETTINGS.fullmatch(name)}
    return settings if _OWN_CHOICE.search(repro_text) else settings | {name: str(places[name]) for name in places}


def copy_named_models(folder: Path, repro_text: str, context: Context) -> None:
    """From the user's own cache, which no run may change. So a gated model, or any model offline, can be used."""
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    own = Path(next(filter(None, map(os.environ.get, _FOLDERS["huggingface"])), Path(home, "hub"))).expanduser()
    for model in own.glob("*--*"):
        name, copy = model.name.partition("--")[2].replace("--", "/"), folder / "huggingface" / model.name
        if re.search(rf"""(?<![\w/.-]){re.escape(name)}(?![\w/.-])""", repro_text) and not any(copy.glob("blobs/*")):
            from reproof.environments.cache.copies import scratch_folder

            context.progress(f"copying {name} from your Hugging Face cache")
            with scratch_folder(context.cache) as scratch:
                try:
                    draft = Path(shutil.copytree(model, scratch / model.name, symlinks=True))
                    copy.parent.mkdir(exist_ok=True)
                    draft.rename(copy)
                except OSError:  # another run was first, or it cannot be read: the run downloads it
                    continue


def notes_on_refusals(failures: Iterable[Failure], variables: Mapping[str, str]) -> list[str]:
    """What was kept from the run, where a server has asked for it."""
    messages = "\n".join(raised.message for failure in failures for raised in failure.chain)
    if not re.search(r"\b40[137]\b|[Gg]ated repo", messages):
        return []
    kept = (name for name, value in os.environ.items() if _SETTINGS.fullmatch(name) and variables.get(name) != value)
    notes = [f"a run gets {name} without its password; add --pass-env {name}" for name in kept]
    wants_token = "HF_TOKEN" not in variables and re.search("huggingface|hf.co|[Gg]ated repo", messages)
    return notes + ["a run has no hub token; set HF_TOKEN, and add --pass-env HF_TOKEN"] * bool(wants_token)
