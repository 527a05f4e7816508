"""What goes over the wire."""

import pytest
from course_model import build_model, gateway_kwargs
from langchain.chat_models import init_chat_model

from tests.server import KEY, completion, events, tool_call


@pytest.mark.parametrize(
    ("name", "sent_name", "field"),
    [
        ("qwen3:0.6b", "qwen3:0.6b", "max_tokens"),
        ("deepseek/deepseek-v4-flash", "deepseek/deepseek-v4-flash", "max_tokens"),
        ("gpt-oss:20b", "gpt-oss:20b", "max_tokens"),
        ("my-codex", "my-codex", "max_tokens"),
        ("openai:gpt-5-pro", "gpt-5-pro", "max_completion_tokens"),
        ("openai/gpt-4.1", "openai/gpt-4.1", "max_completion_tokens"),
        ("o3", "o3", "max_completion_tokens"),
    ],
)
def test_one_limit_field_and_one_endpoint(provider, name, sent_name, field):
    build_model(name, max_tokens=7).invoke("?")
    (body,) = provider.bodies
    assert {key: value for key, value in body.items() if key.startswith("max_")} == {field: 7}
    assert (body["model"], provider.paths) == (sent_name, ["/v1/chat/completions"])


def test_settings_override_the_script(provider, monkeypatch):
    assert build_model().request_timeout == 120
    monkeypatch.setenv("MODEL_MAX_TOKENS", "900")
    monkeypatch.setenv("MODEL_TIMEOUT", "2.5")
    model = build_model(max_tokens=7, timeout=1)
    assert (model.max_tokens, model.root_client.timeout) == (900, 2.5)


def test_a_name_alone_means_openai(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY} \n")
    client = build_model("gpt-4.1").root_client
    assert (str(client.base_url), client.api_key) == ("https://api.openai.com/v1/", KEY)


def test_gateway_kwargs_suit_both_builders(provider):
    kwargs = gateway_kwargs()
    assert kwargs == {"model_provider": "openai", "base_url": provider.url, "api_key": KEY}
    init_chat_model("a", **kwargs).invoke("?")
    build_model("b", **kwargs).invoke("?")
    build_model(configurable_fields=["model"]).invoke("?", {"configurable": {"model": "c"}})
    assert [body["model"] for body in provider.bodies] == ["a", "b", "c"]


def test_a_local_server_is_reached_past_the_proxy(provider, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", provider.url.removesuffix("/v1"))
    build_model().invoke("?")
    assert provider.paths == ["/v1/chat/completions"]  # a proxy would get the whole address


@pytest.mark.parametrize("extra", [{"reasoning_content": "думаю"}, {}])
def test_reasoning_returns_to_a_server_that_sent_it(example, provider, extra):
    replies = iter([tool_call("get_weather", '{"city": "Тула"}', **extra), completion()])
    provider.reply = lambda body: next(replies)
    example("02")
    sent = provider.bodies[1]["messages"][2]
    assert {key: sent[key] for key in sent if key.startswith("reasoning")} == extra


def test_streamed_reasoning_is_kept(provider):
    provider.reply = events(
        {"reasoning_content": "ду"}, {"reasoning_content": "маю"}, {"content": "Да"}
    )
    first, *rest = build_model().stream("?")
    answer = sum(rest, first)
    assert (answer.text, answer.additional_kwargs["reasoning_content"]) == ("Да", "думаю")


@pytest.mark.filterwarnings("ignore:config_prefix")
@pytest.mark.parametrize(
    "options",
    [
        {"request_timeout": 7},
        {"timeout": None},
        {"timeout": 7, "max_retries": 5},
        {"timeout": 7, "config_prefix": "a"},
        {"timeout": 7, "configurable_fields": None},
        {"timeout": 7, "reasoning": {"effort": "low"}},
        {"timeout": 7, "use_responses_api": True},
        {"timeout": 7, "top_p": 0.5, "stop": ["."], "extra_body": {"a": 1}},
    ],
    ids=str,
)
def test_arguments_mean_what_they_do_to_init_chat_model(provider, options):
    text = {"type": "output_text", "text": "Да.", "annotations": []}
    response = {"id": "r", "output": [{"type": "message", "id": "m", "content": [text]}]}
    provider.reply = lambda body: response if "input" in body else completion("Да.")
    ours, plain = (
        build_model(**options),
        init_chat_model("test-model", **gateway_kwargs(), **options),
    )
    assert ours.invoke("?").text == plain.invoke("?").text == "Да."
    assert provider.paths[0] == provider.paths[1] and provider.bodies[0] == provider.bodies[1]
    assert ours.root_client.timeout == plain.root_client.timeout
    assert ours.root_client.max_retries == plain.root_client.max_retries


@pytest.mark.parametrize("name", ["gpt-4.1", "vendor/big"])
def test_a_name_with_no_settings_is_simulated(name, capsys):
    assert (
        build_model(name).invoke("?").response_metadata["model_name"] == f"offline-simulated:{name}"
    )
    assert "имитируются" in capsys.readouterr().err


def test_a_name_that_cannot_be_connected_blames_no_variable(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(ValueError, match="^не удалось подключить модель vendor/big"):
        build_model("vendor/big")
