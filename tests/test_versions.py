"""An old Python, and libraries whose next release has dropped a private name."""

import ast
import pkgutil

import pytest

from coursekit.base.errors import ROOT
from coursekit.observe import patches

ENTRIES = ["course_model.py", "coursekit/__init__.py", "coursekit/__main__.py", "coursekit/cli.py"]
SOLUTION = ROOT / "lesson_05" / "solution_prompt_report.py"


def test_the_entry_files_parse_as_python_3_9():
    files = [*ENTRIES, "coursekit/base/__init__.py", *(ROOT / "lesson_05").glob("*.py")]
    sources = [(ROOT / file).read_bytes() for file in files]
    assert all(ast.parse(source, feature_version=(3, 9)).body for source in sources)


@pytest.mark.parametrize(
    "start", ["run_path('02_window.py')", "run_module('coursekit', None, '__main__')"]
)
def test_an_old_python_gets_one_line(python, start):
    code = f"import runpy, sys; sys.version_info = (3, 10, 4); runpy.{start}"
    code, out, err = python("-c", code, cwd=ROOT / "lesson_05", PYTHONIOENCODING="utf-8")
    assert (code, out, err.count("\n")) == (1, "", 1) and "Python 3.10, а нужен 3.11" in err


@pytest.mark.parametrize(
    "name",
    [
        "dotenv.parser:parse_stream",
        "dotenv.main:resolve_variables",
        "langchain.chat_models.base:_BUILTIN_PROVIDERS",
        "langsmith.utils:get_env_var.cache_clear",
        "langchain_openai:ChatOpenAI._use_responses_api",
        "langchain_openai:ChatOpenAI._create_chat_result",
        "langchain_openai:ChatOpenAI._convert_chunk_to_generation_chunk",
        "langchain_core.language_models:BaseChatModel._combine_llm_outputs",
        "langchain_core.language_models:BaseChatModel._get_ls_params",
        "langchain_core.language_models:BaseChatModel._identifying_params",
        "time_machine:Traveller.time_ns",
        "markdown_it.rules_block:StateBlock.is_code_block",
        "multiprocessing.util:get_temp_dir",
    ],
)
def test_a_name_that_no_library_promises_is_still_there(name):
    """With those of `patches.py`, which the commands check themselves, these are all."""
    assert pkgutil.resolve_name(name)


def test_an_example_runs_without_langsmiths_cache(cli, provider, monkeypatch, env_file):
    cached = pkgutil.resolve_name("langsmith.utils:get_env_var")
    monkeypatch.setattr("langsmith.utils.get_env_var", cached.__wrapped__)
    env_file("ANYTHING=1")
    assert cli("run", "02").code == 0


def test_what_the_examples_import_calls_no_private_name():
    files = [
        path
        for part in ("base", "provider", "offline", "answers")
        for path in (ROOT / "coursekit" / part).glob("*.py")
    ]
    for path in files:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        used = {
            node.attr
            for node in nodes
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
        }
        own = {
            node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        }
        stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
        own |= {getattr(node, "attr", getattr(node, "id", "")) for node in stored}
        own |= {"_generate", "_stream"}  # our own chat model has these, and a subclass calls them
        assert {name for name in used - own if name[0] == "_" and name[1] != "_"} == set(), path


@pytest.mark.parametrize("name", patches.PRIVATE_NAMES)
def test_a_command_refuses_a_langchain_that_lacks_one(cli, monkeypatch, name):
    monkeypatch.delattr(name.replace(":", "."))
    for command in (["grade", SOLUTION], ["trace", "02"], ["diff"]):
        code, out, err = cli(*command)
        assert (code, out) == (2, "") and "не поддерживается" in err


def test_a_replay_refuses_a_client_that_does_not_show_its_body(cli, monkeypatch):
    monkeypatch.delattr(patches.CLIENT_NAMES[0].replace(":", "."))
    code, _, err = cli("diff", "--listings", ROOT / "tests/coursekit/repeat/released/format_4.md")
    assert code == 2 and "_get_request_payload" in err
