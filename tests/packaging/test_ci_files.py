"""The workflows, the action and the GitLab job: linted, and their scripts run on a clone such as CI makes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import ROOT, commit, edit, git, needed, ruleproof, run, write

SCRIPTS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A project in a subfolder, with a branch that drops a contract."""
    root = tmp_path_factory.mktemp("origin")
    git("init", "-q", "-b", "main", cwd=root)
    (root / "my game").mkdir()
    ruleproof("init", cwd=root / "my game")
    git("switch", "-qc", "work", cwd=commit(root))
    edit(root / "my game" / "invariants" / "dungeon.py", "@contract(game=Dungeon())\ndef every", "def every")
    return commit(root)


@pytest.fixture(scope="module")
def merge(origin):
    """A pull request's merge commit. It drops a contract that the base gained after the branch began."""
    contracts = origin / "my game" / "invariants" / "late.py"
    git("switch", "-qc", "moved", "main", cwd=origin)
    write(contracts, "@contract\ndef added_late(): return True")
    git("switch", "-qc", "merge", cwd=commit(origin))
    git("merge", "-q", "--no-ff", "--no-commit", "work", cwd=origin)
    contracts.unlink()
    merged = git("rev-parse", "HEAD", cwd=commit(origin)).strip()
    git("switch", "-q", "work", cwd=origin)
    return merged


@pytest.fixture
def job(origin, tmp_path):
    """Runs scripts in a shallow clone of the branch, until one fails."""
    git("clone", "-q", "--depth=1", origin.as_uri(), "clone", cwd=tmp_path)
    (tmp_path / "ruleproof-venv").symlink_to(SCRIPTS.parent)
    runner = {
        "PYTHON": sys.executable,
        "GITHUB_WORKSPACE": tmp_path / "clone",
        "RUNNER_TEMP": tmp_path,
        "GITHUB_OUTPUT": tmp_path / "output",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
    }

    def run_scripts(*scripts, folder="my game", **variables):
        variables = {**os.environ, **runner, **variables, "PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}
        command = ["bash", "-eo", "pipefail", "-c", "\n".join(scripts)]
        return subprocess.run(command, cwd=tmp_path / "clone" / folder, env=variables, capture_output=True, text=True)

    return run_scripts


@pytest.fixture
def base(origin):
    return git("rev-parse", "main", cwd=origin).strip()


def loaded(file):
    return yaml.safe_load(file.read_text(encoding="utf-8"))


def test_every_workflow_passes_actionlint(origin, tmp_path):
    needed("shellcheck")
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflows = shutil.copytree(ROOT / ".github" / "workflows", tmp_path / ".github" / "workflows")
    shutil.copy(origin / ".github" / "workflows" / "ruleproof-my game.yml", workflows)
    documented = re.search(r"```yaml\n(# \.github.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)[1]
    (workflows / "documented.yml").write_text(documented.replace("OWNER/ruleproof@COMMIT", "./"))
    run(needed("actionlint"), *workflows.iterdir(), cwd=tmp_path)


@pytest.mark.parametrize(
    ("schema", "file"), [("github-actions", "action.yml"), ("gitlab-ci", "examples/gitlab-ci.yml")]
)
def test_the_action_and_the_gitlab_job_fit_their_schemas(schema, file):
    run(SCRIPTS / "check-jsonschema", "--builtin-schema", f"vendor.{schema}", ROOT / file)


def test_the_actions_scripts_pass_shellcheck(tmp_path):
    steps = loaded(ROOT / "action.yml")["runs"]["steps"]
    (tmp_path / "script").write_text("\n".join(step.get("run", "") for step in steps))
    run(needed("shellcheck"), "--shell=bash", tmp_path / "script")


def workflow_steps(origin):
    return loaded(origin / ".github" / "workflows" / "ruleproof-my game.yml")["jobs"]["ruleproof"]["steps"]


def action_script():
    return next(step["run"] for step in loaded(ROOT / "action.yml")["runs"]["steps"] if step.get("id") == "check")


def checkout(commit, depth=1):
    return f"git fetch -q --depth={depth} origin {commit} && git checkout -q {commit}"


def test_the_workflow_that_init_writes(origin, merge, job, tmp_path):
    steps, base = workflow_steps(origin), "HEAD^1"
    install, fetch, check = (step for step in steps if "run" in step)
    assert "Set it in this workflow" in job(install["run"], SOURCE="").stderr
    assert (steps[0]["with"]["lfs"], steps[0]["with"]["submodules"]) == (True, "recursive")
    scripts = checkout(merge, steps[0]["with"]["fetch-depth"]), fetch["run"], check["run"]
    failed = job(*scripts, folder=check["working-directory"], BASE=base, ACCEPT="")
    assert failed.returncode == 1
    assert "title=dropped%3A late/added_late" in failed.stdout
    assert re.search(r"^::error file=my game/invariants/dungeon.py,line=\d+,title=dropped", failed.stdout, re.MULTILINE)
    assert "**dropped**" in (tmp_path / "summary").read_text()
    assert "dropped" in (tmp_path / "ruleproof.html").read_text()
    assert (
        job(check["run"], BASE=base, ACCEPT="yes").returncode == job(check["run"], BASE="", ACCEPT="").returncode == 0
    )


def test_a_private_source_gets_its_token_from_the_environment(origin, job):
    # In place of pip, this asks git for the login that it would use. Nothing is contacted.
    pip = "pip() { printf 'url=%s\\n' \"${2#git+}\" | git credential fill; return 1; }"
    source = "git+https://git.example.com/a/b"
    given = {"SOURCE": source, "RULEPROOF_SOURCE": source, "RULEPROOF_TOKEN": "hunter2"}
    given |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    install = next(step for step in workflow_steps(origin) if "run" in step)
    github = job(pip, install["run"], **{name: str(value) for name, value in install["env"].items()} | given)
    gitlab = job(pip, loaded(ROOT / "examples" / "gitlab-ci.yml")["ruleproof"]["before_script"][0], **given)
    assert "password=hunter2" in github.stdout and "password=hunter2" in gitlab.stdout
    assert github.returncode == 1 and "set the secret RULEPROOF_TOKEN" in github.stdout


@pytest.mark.parametrize("checked_out", ["merge", "head"])
def test_the_action_compares_with_the_first_parent_of_the_merge(job, merge, checked_out):
    action = loaded(ROOT / "action.yml")
    assert "format('{0}^1', github.sha)" in action["inputs"]["against"]["default"]
    scripts = [checkout(merge)] * (checked_out == "merge") + [action_script()]
    failed = job(*scripts, AGAINST=f"{merge}^1", ACCEPT="false", ARGUMENTS="-k every -k late -k health")
    assert failed.returncode == 1
    assert "title=dropped%3A dungeon/every_delve_ends" in failed.stdout
    assert ("title=dropped%3A late/added_late" in failed.stdout) == (checked_out == "merge")


def test_the_action(job, base, tmp_path):
    script = action_script()
    arguments = "-k 'every or health'\n-k '$(touch ran)'"
    failed = job(script, AGAINST="main", ACCEPT="false", ARGUMENTS=arguments)
    assert (failed.returncode, failed.stdout.count("\n::error ")) == (1, 1)
    assert not list(tmp_path.rglob("ran"))
    reports = Path((tmp_path / "output").read_text().strip().removeprefix("reports="))
    assert {file.suffix for file in reports.iterdir()} == {".html", ".md", ".json", ".xml", ".sarif"}
    assert len(json.loads((reports / "ruleproof.json").read_text())["contracts"]) == 1
    kept = {"CACHE": "true", "RULEPROOF_NO_CACHE": ""}
    assert job(script, AGAINST=base, ACCEPT="true", ARGUMENTS="", **kept).returncode == 0
    assert "(all from the cache)" in job(script, AGAINST="", ACCEPT="", ARGUMENTS="", **kept).stdout
    steps = loaded(ROOT / "action.yml")["runs"]["steps"]
    (path,) = {step["with"]["path"] for step in steps if "actions/cache" in step.get("uses", "")}
    assert any(Path(path.replace("${{ runner.temp }}", str(tmp_path))).iterdir())


def test_the_gitlab_job(job, base, tmp_path):
    whole = loaded(ROOT / "examples" / "gitlab-ci.yml")
    described = whole["ruleproof"]
    # A job that asked for merge requests by itself would make a pipeline that leaves the other jobs out.
    assert "rules" not in described and "merge_request_event" in whole["workflow"]["rules"][0]["if"]
    assert described["variables"]["GIT_DEPTH"] == "0"
    job("git fetch --unshallow")
    ran = [
        job(*described["script"], CI_MERGE_REQUEST_DIFF_BASE_SHA=base, CI_MERGE_REQUEST_LABELS=labels).returncode
        for labels in ("art", "art,accept-rule-losses")
    ]
    assert ran == [1, 0]
    artifacts = described["artifacts"]
    assert all(
        (tmp_path / "clone" / "my game" / name).exists()
        for name in (*artifacts["paths"], artifacts["reports"]["junit"])
    )


def test_this_repositorys_hook_is_valid():
    run(SCRIPTS / "pre-commit", "validate-config", ROOT / ".pre-commit-config.yaml")
