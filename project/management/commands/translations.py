from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from project.config.catalogs.review import review
from workflows.support.commands import PlainCommand
from workflows.support.refusals import Invalid


class Command(PlainCommand):
    help = "Bring the translation catalogs in line with the source, and list what is left to translate."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--check", action="store_true", help="change nothing, and fail if anything is left")

    def handle(self, *args: Any, check: bool, **options: Any) -> None:
        if settings.ASSETS == settings.PACKAGE:
            raise Invalid("Catalogs are edited in a checkout of the source, not in an installed copy.")
        problems = review(settings.ASSETS, save=not check)
        self.stdout.write("\n".join(problems) or "Everything is translated.")
        if check and problems:
            raise Invalid(f"Left to translate or mend: {len(problems)}.")
