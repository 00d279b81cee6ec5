"""Which distribution gives which module. A report's own package list decides wherever it can."""

from reproof.repro.requirements import normalise

# The usual distribution comes first.
_DISTRIBUTIONS = {
    "absl": ["absl-py"],
    "attr": ["attrs"],
    "Bio": ["biopython"],
    "bs4": ["beautifulsoup4"],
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
    "jwt": ["pyjwt"],
    "mpl_toolkits": ["matplotlib"],
    "onnxruntime": ["onnxruntime", "onnxruntime-gpu"],
    "open_clip": ["open-clip-torch"],
    "paddle": ["paddlepaddle", "paddlepaddle-gpu"],
    "PIL": ["pillow"],
    "pkg_resources": ["setuptools"],
    "pyro": ["pyro-ppl"],
    "serial": ["pyserial"],
    "skimage": ["scikit-image"],
    "sklearn": ["scikit-learn"],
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
    "accelerate aiohttp astropy bitsandbytes dask datasets deepspeed diffusers einops fastapi flax gradio h5py httpx "
    "huggingface_hub jax keras librosa lightgbm lightning matplotlib networkx numba numpy onnx optax pandas peft "
    "polars pyarrow pydantic pytorch_lightning ray requests safetensors scipy seaborn soundfile sympy timm tokenizers "
    "torch torchaudio torchmetrics torchvision tqdm transformers triton trl vllm xarray xgboost"
)
_MODULES = (
    {normalise(module): module for module in (*_WELL_KNOWN.split(), *_DISTRIBUTIONS)}
    | {name: module for module, names in _DISTRIBUTIONS.items() for name in names if module != "mpl_toolkits"}
    | _NICKNAMES
)
# Packages that only run the code, so their frames do not make them dependencies.
RUNNERS = {
    "_pytest",
    "pytest",
    "pluggy",
    "xdist",
    "IPython",
    "ipykernel",
    "debugpy",
    "_pydevd_bundle",
    "pip",
    "reproof",
}
# Packages whose old releases break with today's NumPy.
_ON_NUMPY = "cv2 h5py jax matplotlib numba paddle pandas scipy skimage sklearn tensorflow"
BUILT_ON_NUMPY = set(_ON_NUMPY.split())
# A stated version of one of these counts, even if the code imports only a library on top of it.
FRAMEWORKS = ("torch", "tensorflow", "jax", "paddle")
# The variables under which a module needs no display.
HEADLESS = {"matplotlib": {"MPLBACKEND": "agg"}, "seaborn": {"MPLBACKEND": "agg"}}
_ON_A_FRAMEWORK = "accelerate deepspeed diffusers einops flax keras lightning peft timm transformers trl"
BUILT_ON_A_FRAMEWORK = set(_ON_A_FRAMEWORK.split())
_ALIASES = (
    "np=numpy pd=pandas plt=matplotlib.pyplot mpl=matplotlib sns=seaborn so=seaborn.objects nn=torch.nn "
    "F=torch.nn.functional optim=torch.optim tf=tensorflow jnp=jax.numpy xr=xarray nx=networkx pa=pyarrow pl=polars "
    "dd=dask.dataframe xgb=xgboost lgb=lightgbm"
)
_MEMBERS = (
    "io.StringIO io.BytesIO collections.OrderedDict collections.defaultdict collections.namedtuple pathlib.Path "
    "functools.partial copy.deepcopy dataclasses.dataclass"
)
_IMPORTS = {alias: f"import {name} as {alias}" for alias, name in (each.split("=") for each in _ALIASES.split())}
_IMPORTS |= {name: f"from {home} import {name}" for home, name in (each.split(".") for each in _MEMBERS.split())}
_WORDS = (
    "datasets",
    "requests",
    "tqdm",
    "attr",
    "git",
    "ray",
    "tokenizers",
    "transformers",
)  # more often something else
_STANDARD = (
    "collections copy datetime functools gc io itertools json math os pickle random re sys tempfile time warnings"
)


def usual_import(name: str, package: str | None) -> str | None:
    """The line that people leave out. `package` is the module of the project that they write to."""
    if name == package or name in _STANDARD.split() or (known_module(name) == name and name not in _WORDS):
        return f"import {name}"
    return _IMPORTS.get(name)


def module_of(package: str) -> str:
    return known_module(package) or normalise(package).replace("-", "_")


def known_module(word: str) -> str | None:
    """The module that a well-known name stands for."""
    return _MODULES.get(normalise(word))


def distributions(module: str) -> list[str]:
    """The distributions that are known to provide the module, or else the module's own name."""
    return _DISTRIBUTIONS.get(module) or [normalise(module).strip("-")]


def spellings(module: str) -> list[str]:
    """The names under which a report may give its version."""
    nicknames = [name for name, meant in _NICKNAMES.items() if meant == module]
    return list(dict.fromkeys([*distributions(module), normalise(module), *nicknames]))


def lookalikes(module: str) -> list[str]:
    """Guesses at the distribution's name, such as pyNAME. One is used only if the report lists it."""
    name = normalise(module)
    endings = ("python", "py", "gpu", "cpu", "binary", "headless", "nightly", "full", "cuda11x", "cuda12x")
    guesses = [f"py{name}", f"python-{name}", *(f"{name}-{ending}" for ending in endings)]
    return [guess for guess in guesses if guess not in _NICKNAMES]
