"""Rules in an installed package are held to the same terms as those in the user's files. A library is not."""

import sys

import pytest
from support import ruleproof, write

FROM_INDEX = {"METADATA": "Name: game\n"}
OWN = [
    None,  # copied in
    {"METADATA": "Name: game\nRequires-Dist: ruleproof>=0.1\n"},
    {"direct_url.json": '{"url": "file:///game", "dir_info": {}}', "INSTALLER": "pip"},
]
FROM_CONDA = OWN[2] | {"INSTALLER": "conda"}
PROMISE = "import installed_rules\n@contract\ndef c(): return installed_rules.BOSS is not None"


@pytest.fixture
def check(tmp_path, monkeypatch):
    def check(package, metadata, contracts=PROMISE):
        site = tmp_path / "site-packages"
        write(site / "installed_rules.py", package)
        if metadata is not None:
            (site / "game-1.dist-info").mkdir()
            for name, text in (metadata | {"RECORD": "installed_rules.py,,\n"}).items():
                (site / "game-1.dist-info" / name).write_text(text)
        monkeypatch.syspath_prepend(site)
        return ruleproof("check", write(tmp_path / "a.py", contracts), "--format", "json", cwd=tmp_path)

    yield check
    sys.modules.pop("installed_rules", None)


@pytest.mark.parametrize(
    ("value", "metadata", "error"),
    [
        *(("random.Random().random()", each, "draws luck") for each in OWN),
        ("time.time()", OWN[2], "reads the clock"),
        ("list({'orc', 'elf'})[0]", OWN[2], "depends on the order of a set"),
        ("random.randint(1, 6)", FROM_INDEX, "draws luck"),
        ("random.random()", FROM_INDEX, "draws luck"),
        ("numpy.random.rand()", FROM_INDEX, "draws luck"),
    ],
)
def test_what_differs_from_run_to_run_is_an_error_at_its_line(check, value, metadata, error):
    ran = check(f"import numpy, random, time\nBOSS = {value}", metadata)
    assert ran.status == 2
    assert f"installed_rules.py:3: This line {error}" in ran.out


@pytest.mark.parametrize("metadata", [FROM_INDEX, FROM_CONDA])
def test_a_library_may_use_the_clock_and_its_own_generators_on_import(check, metadata):
    package = "import random, time, uuid\nBOSS = time.time(), uuid.uuid4(), random.Random().random(), [*{'a', 'b'}][0]"
    assert check(package, metadata).status == 0


def test_the_order_of_a_set_that_an_own_package_builds_is_an_error(check):
    contracts = "from installed_rules import first\n@contract\ndef c(): return first(('orc', 'elf')) != 'imp'"
    ran = check("def first(names): return list(set(names))[0]", OWN[2], contracts)
    assert "installed_rules.py:2: This line depends on the order of a set" in ran.contracts["c"]["message"]
