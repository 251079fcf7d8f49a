"""Compiles the translation catalogs into the data folder, so that neither a build step nor gettext is needed."""

import tempfile
from hashlib import sha256
from pathlib import Path


def compile_catalogs(source: Path, target: Path) -> None:
    for catalog in source.glob("*/LC_MESSAGES/*.po"):
        compiled = (target / catalog.relative_to(source)).with_suffix(".mo")
        stamp = compiled.with_suffix(".sha256")
        digest = sha256(catalog.read_bytes()).hexdigest()
        if not (stamp.exists() and stamp.read_text() == digest):
            _compile(catalog, compiled)
            stamp.write_text(digest)


def _compile(catalog: Path, compiled: Path) -> None:
    from babel.messages import mofile, pofile

    compiled.parent.mkdir(parents=True, exist_ok=True)
    with catalog.open("rb") as text, tempfile.NamedTemporaryFile(dir=compiled.parent, delete=False) as draft:
        mofile.write_mo(draft.file, pofile.read_po(text))
    Path(draft.name).replace(compiled)
