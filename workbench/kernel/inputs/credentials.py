"""Keeps credentials out of the files that a run saves."""

import contextlib
import io
import re
import zipfile

from workbench.calls.secrets import known, mask_bytes

PICKLES = {".pkl", ".pickle", ".joblib", ".dill", ".pt", ".pth"}
_NAMES = re.compile(
    r"(^|/)(\.env(\.[^/]*)?|\.netrc|\.pgpass|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|x509up_[^/]*|krb5cc_[^/]*"
    r"|bt_u\d+|[^/]*\.(pem|key|p12|pfx|keytab|token)|\.?(credentials?|secrets?|token)(\.(json|ya?ml|toml|txt))?)$"
    r"|(^|/)\.(ssh|aws|globus|gnupg|kube|docker)/|/\.config/(gcloud|gh|rclone)/",
    re.IGNORECASE,
)


def is_named_like_one(posix_path: str) -> bool:
    return _NAMES.search(posix_path) is not None


def removed_from(content: bytes) -> bytes | None:
    """A file's content with keys masked; None if it holds one that masking cannot take out cleanly."""
    masked = mask_bytes(content)
    if b"\0" not in content:
        return masked
    wide = any(secret.encode("utf-16-le")[:-1] in content for secret in known())
    return None if masked != content or wide or _archives_one(content) else content


def _archives_one(content: bytes) -> bool:
    with contextlib.suppress(zipfile.BadZipFile, ValueError), zipfile.ZipFile(io.BytesIO(content)) as archive:
        return any(map(is_named_like_one, archive.namelist()))
    return False
