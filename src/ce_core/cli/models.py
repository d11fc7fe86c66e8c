"""From `--model` values to readers."""

import os
import re
from importlib.metadata import entry_points

from ce_core.engines.local import local_readers
from ce_core.model.errors import ConfigurationError
from ce_core.readers.protocol import Reader

LOCAL = "local"
SETTINGS = ("base_url", "api_key_env", "samples", "prompt", "max_tokens", "context", "sees")


def panel_of(specs: list[str] | None, *, tesseract: bool | None, languages: str | None, timeout: float) -> list[Reader]:
    specs = specs or [LOCAL]
    if LOCAL not in specs and (tesseract or languages):
        raise ConfigurationError("--tesseract and --languages are for the local panel; add --model local")
    readers: list[Reader] = []
    for spec in specs:
        if spec == LOCAL:
            readers += local_readers(tesseract=tesseract, languages=re.findall(r"[^,+\s]+", languages or "") or None)
        else:
            readers.append(hosted(spec, timeout=timeout))
    return readers


def hosted(spec: str, *, timeout: float) -> Reader:
    """The reader for `provider:name,setting=value,...`. An adapter builds it, since the core knows no provider."""
    model, settings = _parse(spec)
    variable = settings.get("api_key_env")
    if variable is not None and not os.environ.get(variable):
        # Not quoted: people paste the key itself here.
        raise ConfigurationError(f"{model}: api_key_env must name an environment variable that is set")
    counts = {name: settings[name] for name in ("samples", "max_tokens", "context") if name in settings}
    for name, value in counts.items():
        if not value.isdecimal() or not int(value):
            raise ConfigurationError(f"{model}: {name} must be a whole number, 1 or more, not {value!r}")
    reader: Reader = entry_points(group="ce_core.models")["langchain"].load()(
        model,
        base_url=settings.get("base_url"),
        api_key=os.environ[variable] if variable else None,
        prompt=settings.get("prompt"),
        timeout=timeout,
        sees=settings.get("sees", "image"),
        **{name: int(value) for name, value in counts.items()},
    )
    return reader


def _parse(spec: str) -> tuple[str, dict[str, str]]:
    """A comma starts a new setting only before `name=`, so that a prompt may hold commas."""
    model, *parts = re.split(r",\s*(?=[\w-]+=)", spec)
    settings = dict(part.split("=", 1) for part in parts)
    if not re.fullmatch(r"[\w-]+:[^\s=]+", model) or "://" in model:
        # Only its start is quoted: with a comma missing, the rest may be an address with a password.
        start = re.split(r"[^\w.-]", model)[0]
        raise ConfigurationError(f"{start!r}… is not a model; write provider:name,setting=value, as in openai:gpt-4.1")
    if unknown := settings.keys() - SETTINGS:
        raise ConfigurationError(f"{model}: unknown setting {min(unknown)!r}; there are {', '.join(SETTINGS)}")
    return model, settings
