"""The code blocks of the manual."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def snippets(page: str, language: str) -> list[str]:
    found = re.findall(
        rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL
    )
    assert found, f"{page} has no {language}"
    return found
