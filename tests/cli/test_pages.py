"""The commands in the docs, run as typed."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SECTIONS = [
    section
    for page in ("walkthroughs.md", "command-line.md")
    for section in (ROOT / "docs" / page).read_text(encoding="utf-8").split("\n## ")
    if "```sh" in section
]


@pytest.mark.parametrize("section", SECTIONS, ids=[text.partition("\n")[0] for text in SECTIONS])
def test_commands_print_what_the_page_shows(eukern, tmp_path, section):
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "examples" / "data")
    printed = []
    for language, block in re.findall(r"```(sh|text)\n(.*?)```", section, re.DOTALL):
        if language == "text":
            assert set(block.splitlines()) <= set(printed)
            continue
        printed = []
        for command in block.splitlines():
            printed += eukern(command.removeprefix("eukern ")).out.splitlines()
            for output in re.findall(r"-o (\S+)", command):
                assert (tmp_path / output).stat().st_size
    # What the first page says of the last two candidates.
    if "candidates.smi" in section:
        rows = eukern("predict potency.eukern examples/data/candidates.smi").rows()
        assert [row["out_of_domain"] for row in rows[4:]] == ["true", ""]
