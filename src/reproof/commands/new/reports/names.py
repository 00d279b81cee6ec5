"""Which distribution gives which module. A report's own package list decides wherever it can."""

from reproof.repro.requirements import normalise

# The usual distribution comes first.
_DISTRIBUTIONS = {
    "absl": ["absl-py"],
    "attr": ["attrs"],
    "Bio": ["biopython"],
    "bs4": ["beautifulsoup4"],
    "cattr": ["cattrs"],
    "Crypto": ["pycryptodome"],
    "cv2": ["opencv-python", "opencv-python-headless", "opencv-contrib-python", "opencv-contrib-python-headless"],
    "dateutil": ["python-dateutil"],
    "docx": ["python-docx"],
    "dotenv": ["python-dotenv"],
    "faiss": ["faiss-cpu", "faiss-gpu"],
    "fitz": ["pymupdf"],
    "git": ["gitpython"],
    "google.protobuf": ["protobuf"],
    "grpc": ["grpcio"],
    "hydra": ["hydra-core"],
    "ignite": ["pytorch-ignite"],
    "imblearn": ["imbalanced-learn"],
    "jwt": ["pyjwt"],
    "mpl_toolkits": ["matplotlib"],
    "onnxruntime": ["onnxruntime", "onnxruntime-gpu"],
    "open_clip": ["open-clip-torch"],
    "paddle": ["paddlepaddle", "paddlepaddle-gpu"],
    "PIL": ["pillow"],
    "pkg_resources": ["setuptools"],
    "pyro": ["pyro-ppl"],
    "pywt": ["pywavelets"],
    "serial": ["pyserial"],
    "skimage": ["scikit-image"],
    "sklearn": ["scikit-learn"],
    "skopt": ["scikit-optimize"],
    "tensorflow": ["tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-macos", "tf-nightly"],
    "umap": ["umap-learn"],
    "whisper": ["openai-whisper"],
    "yaml": ["pyyaml"],
    "zmq": ["pyzmq"],
}
# Other names that people and conda use for packages.
_NICKNAMES = {
    "pytorch": "torch",
    "opencv": "cv2",
    "py-opencv": "cv2",
    "tf": "tensorflow",
    "mpl": "matplotlib",
    "np": "numpy",
    "pd": "pandas",
}
# An import of any other name may be the reporter's own module, and a stranger's package on the index.
_WELL_KNOWN = (
    *("accelerate", "aiohttp", "astropy", "bitsandbytes", "dask", "datasets", "deepspeed", "diffusers", "einops"),
    *("fastapi", "flax", "gradio", "h5py", "httpx", "huggingface_hub", "jax", "keras", "librosa", "lightgbm"),
    *("lightning", "matplotlib", "networkx", "numba", "numpy", "onnx", "optax", "pandas", "peft", "polars", "pyarrow"),
    *("pydantic", "pytorch_lightning", "ray", "requests", "safetensors", "scipy", "seaborn", "soundfile", "sympy"),
    *("timm", "tokenizers", "torch", "torchaudio", "torchmetrics", "torchvision", "tqdm", "transformers", "triton"),
    *("trl", "vllm", "xarray", "xgboost"),
    # What those ask for when an optional feature is used.
    *("bottleneck", "cftime", "fastparquet", "fsspec", "html5lib", "jinja2", "joblib", "lxml", "mpmath", "netCDF4"),
    *("numexpr", "openpyxl", "packaging", "plotly", "psutil", "pytz", "sentencepiece", "six", "sqlalchemy"),
    *("statsmodels", "tabulate", "tensorboard", "tiktoken", "toolz", "typing_extensions", "xlrd", "xlsxwriter", "zarr"),
)
# Packages that only run the code, so their frames do not make them dependencies.
RUNNERS = {
    *("_pytest", "pytest", "pluggy", "xdist"),
    *("IPython", "ipykernel", "debugpy", "_pydevd_bundle", "pip", "reproof"),
}
# Packages whose old releases break with today's NumPy.
BUILT_ON_NUMPY = {
    *("cv2", "h5py", "jax", "matplotlib", "numba", "paddle"),
    *("pandas", "scipy", "skimage", "sklearn", "tensorflow"),
}
# A stated version of one of these counts, even if the code imports only a library on top of it.
FRAMEWORKS = ("torch", "tensorflow", "jax", "paddle")
BUILT_ON_A_FRAMEWORK = {
    *("accelerate", "deepspeed", "diffusers", "einops", "flax", "keras"),
    *("lightning", "peft", "timm", "transformers", "trl"),
}

# What people use without showing its import.
_MODULE_BY_ALIAS = {
    "dd": "dask.dataframe",
    "F": "torch.nn.functional",
    "jnp": "jax.numpy",
    "lgb": "lightgbm",
    "mpl": "matplotlib",
    "nn": "torch.nn",
    "np": "numpy",
    "nx": "networkx",
    "optim": "torch.optim",
    "pa": "pyarrow",
    "pd": "pandas",
    "pl": "polars",
    "plt": "matplotlib.pyplot",
    "sns": "seaborn",
    "so": "seaborn.objects",
    "tf": "tensorflow",
    "xgb": "xgboost",
    "xr": "xarray",
}
_MODULE_BY_MEMBER = {
    "BytesIO": "io",
    "dataclass": "dataclasses",
    "deepcopy": "copy",
    "defaultdict": "collections",
    "namedtuple": "collections",
    "OrderedDict": "collections",
    "partial": "functools",
    "Path": "pathlib",
    "StringIO": "io",
}
_STANDARD_MODULES = (
    *("collections", "copy", "datetime", "functools", "gc", "io", "itertools", "json", "math", "os", "pickle"),
    *("random", "re", "sys", "tempfile", "time", "warnings"),
)
# As an undefined name, each of these is more often a variable or a function than the module.
_ORDINARY_WORDS = (
    *("attr", "bottleneck", "datasets", "git", "ray", "requests", "six", "tabulate", "tokenizers", "tqdm"),
    "transformers",
)
_DISTRIBUTION_ENDINGS = ("python", "py", "gpu", "cpu", "binary", "headless", "nightly", "full", "cuda11x", "cuda12x")


def _modules_by_name() -> dict[str, str]:
    modules = {normalise(module): module for module in (*_WELL_KNOWN, *_DISTRIBUTIONS)}
    for module, distribution_names in _DISTRIBUTIONS.items():
        for name in distribution_names:
            modules.setdefault(name, module)  # matplotlib's own module stays matplotlib, and not mpl_toolkits
    return modules | _NICKNAMES


_MODULES_BY_NAME = _modules_by_name()


def usual_import(name: str, own_module: str | None) -> str | None:
    """The line that people leave out for a name. `own_module` is that of the project which they write to."""
    is_well_known = known_module(name) == name and name not in _ORDINARY_WORDS
    if is_well_known or name == own_module or name in _STANDARD_MODULES:
        return f"import {name}"
    if name in _MODULE_BY_ALIAS:
        return f"import {_MODULE_BY_ALIAS[name]} as {name}"
    if name in _MODULE_BY_MEMBER:
        return f"from {_MODULE_BY_MEMBER[name]} import {name}"
    return None


def module_of(package: str) -> str:
    return known_module(package) or normalise(package).replace("-", "_")


def known_module(word: str) -> str | None:
    """The module that a well-known name stands for."""
    return _MODULES_BY_NAME.get(normalise(word))


def distributions(module: str) -> list[str]:
    """The distributions that are known to provide the module, or else the module's own name."""
    return _DISTRIBUTIONS.get(module) or [normalise(module).strip("-")]


def spellings(module: str) -> list[str]:
    """The names under which a report may give its version."""
    nicknames = [nickname for nickname, meant in _NICKNAMES.items() if meant == module]
    return list(dict.fromkeys([*distributions(module), normalise(module), *nicknames]))


def lookalikes(module: str) -> list[str]:
    """Guesses at the distribution's name, such as pyNAME. One is used only if the report lists it."""
    name = normalise(module)
    guesses = [f"py{name}", f"python-{name}", *(f"{name}-{ending}" for ending in _DISTRIBUTION_ENDINGS)]
    return [guess for guess in guesses if guess not in _NICKNAMES]
