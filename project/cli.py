"""The `countersign` command, which is also `manage.py`."""

import sys


def main() -> None:
    if sys.platform == "win32":
        print(
            "Countersign does not run on Windows itself. Run “wsl --install”, then install it inside WSL.",
            file=sys.stderr,
        )
        sys.exit(2)  # which, from a hook, blocks the call
    # The hook must start quickly, and on a machine with no settings, so it loads nothing of the rest.
    if sys.argv[1:2] == ["hook"]:
        from project import hook

        hook.main(sys.argv[2:])
    from project import commands

    commands.main()
