from pathlib import Path

pytest_plugins = [
    f"tests.support.{path.stem}" for path in sorted(Path(__file__).with_name("support").glob("[a-z]*.py"))
]
