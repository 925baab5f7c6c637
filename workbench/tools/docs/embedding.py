"""The local embedding model: an ONNX sentence encoder, from a folder or from Hugging Face by name."""

import contextlib
import functools
import hashlib
import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from workbench import settings
from workbench.files import write_atomically
from workbench.text import one_line, text_and_encoding

SETTING = "WORKBENCH_EMBEDDING_MODEL"
DEFAULT = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model.onnx")
_TOKENS = 256
_RETRY_AFTER = 900  # seconds: behind a firewall, each attempt to download costs a time-out
_loading = threading.Lock()

Vectors = NDArray[np.float32]


class Embedder(Protocol):
    identity: str  # differs whenever the vectors would

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of length 1 for each text."""

    def knows(self, word: str) -> bool:
        """Whether it is in the model's vocabulary, and so no slip of the fingers."""


class NoEmbedder(Exception):
    """Why there is no model, and what to do."""


class NotDownloaded(NoEmbedder):
    """The model has not been fetched yet, and it is worth trying."""


def chosen() -> str:
    return settings.setting(SETTING) or DEFAULT


def load() -> Embedder:
    """The chosen model, if it is on this machine. This never uses the network."""
    name = chosen()
    if name.lower() in ("none", "off"):
        raise NoEmbedder(f"{SETTING} is {name}")
    _check_dotenv()
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _downloaded(name)
    model = next(
        (path for path in (folder / "onnx/model.onnx", folder / "model.onnx") if path.is_file()), None
    )
    if model is None or not (folder / "tokenizer.json").is_file():
        raise NoEmbedder(f"{folder} must hold tokenizer.json and model.onnx; correct {SETTING}")
    with _loading:
        return _opened(model, folder / "tokenizer.json", model.stat().st_mtime_ns)


def download() -> None:
    """Fetch the chosen model. A failure is noted, for `load` to report."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        with _hub_silenced():
            # One quick try first: a download would retry a blocked host for a minute or more.
            get_hf_file_metadata(hf_hub_url(chosen(), _FILES[0]), timeout=10)
            for file in _FILES:
                hf_hub_download(chosen(), file)
    except Exception as error:  # the hub's client passes on the errors of several libraries
        write_atomically(_failure(), one_line(f"{type(error).__name__}: {error}", 120))


@contextlib.contextmanager
def _hub_silenced() -> Iterator[None]:
    """Its bars and warnings would land in whichever cell is running, which then could not be replayed."""
    from huggingface_hub.utils.tqdm import (
        are_progress_bars_disabled,
        disable_progress_bars,
        enable_progress_bars,
    )

    its_log = logging.getLogger("huggingface_hub")
    with contextlib.ExitStack() as stack:
        stack.callback(its_log.setLevel, its_log.level)
        its_log.setLevel(logging.CRITICAL)
        if not are_progress_bars_disabled():
            disable_progress_bars()
            stack.callback(enable_progress_bars)
        yield


def forget_failure() -> None:
    _failure().unlink(missing_ok=True)


def _check_dotenv() -> None:
    """chromadb reads `.env` itself when it is imported, and less forgivingly than Workbench does."""
    with contextlib.suppress(OSError):
        if text_and_encoding(Path(".env").read_bytes())[1] != "utf-8":
            raise NoEmbedder("chromadb cannot start beside a .env file that is not UTF-8; save it as UTF-8")


def _failure() -> Path:
    return settings.home() / "docs" / f"download-failed-{hashlib.sha256(chosen().encode()).hexdigest()[:8]}"


def _downloaded(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise NoEmbedder(f"{name} is neither a folder nor a name on Hugging Face; correct {SETTING}")
    from huggingface_hub import try_to_load_from_cache

    paths = [path for file in _FILES if isinstance(path := try_to_load_from_cache(name, file), str)]
    if len(paths) == len(_FILES):
        return Path(paths[0]).parent
    if _failure().exists() and time.time() - _failure().stat().st_mtime < _RETRY_AFTER:
        raise NoEmbedder(
            f"the embedding model {name} could not be downloaded ({_failure().read_text('utf-8')}). "
            f"Try again with `workbench docs index`, or set {SETTING} to a folder that holds the model"
        )
    raise NotDownloaded(
        f"the embedding model {name} is not downloaded yet; `workbench docs index` fetches it"
    )


@functools.lru_cache(maxsize=2)
def _opened(model: Path, tokenizer: Path, modified: int) -> Embedder:
    try:
        return _OnnxEmbedder(model, tokenizer)
    except Exception as error:  # neither library has a base class for its errors
        raise NoEmbedder(f"{model} cannot be run ({one_line(str(error), 120)}); correct {SETTING}") from None


class _OnnxEmbedder:
    """Mean pooling over the last layer, as the sentence-transformers models are trained."""

    def __init__(self, model: Path, tokenizer: Path) -> None:
        import onnxruntime
        import psutil
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(4, psutil.cpu_count() or 1)  # login nodes are shared
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer))
        self._tokenizer.enable_truncation(_TOKENS)
        self._tokenizer.no_padding()
        with model.open("rb") as file:
            digest = hashlib.file_digest(file, "sha1")
        digest.update(tokenizer.read_bytes())
        self.identity = digest.hexdigest()[:16]
        self.embed(["A model that cannot run should fail now."])

    def embed(self, texts: Sequence[str]) -> Vectors:
        # One text at a time wastes nothing on padding, which on a CPU outweighs what a batch gains.
        return np.stack([self._embed_one(text) for text in texts])

    def knows(self, word: str) -> bool:
        return len(self._tokenizer.encode(word, add_special_tokens=False).ids) == 1

    def _embed_one(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(
            None, {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        )
        pooled = output[0].reshape(-1, output[0].shape[-1]).mean(axis=0)
        return np.asarray(pooled / np.linalg.norm(pooled), dtype=np.float32)
