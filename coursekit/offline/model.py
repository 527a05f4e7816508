"""The offline model: the rules' answer as a message, with its usage and its admissions."""

from langchain_core.messages import AIMessage, ToolCall
from langchain_core.messages.ai import UsageMetadata

from coursekit.base.errors import say, warn
from coursekit.base.settings import Settings
from coursekit.base.text import as_json, one_line
from coursekit.offline import rules
from coursekit.offline.chat_model import CHARS_PER_TOKEN, MODEL_NAME, LocalChatModel, estimate
from coursekit.offline.request import LABEL, OfflineRequest

NOTICE = (
    "Офлайн-модель: ответы имитируются. Смысла она не понимает, поэтому показывает, что получила, "
    "а инструменты выбирает по словам. Настоящую модель подключают в .env, см. .env.example."
)


class OfflineModel(LocalChatModel):
    """Of a real model's options, only `max_tokens` and `stop` have an effect."""

    def answer(self, request: OfflineRequest) -> AIMessage:
        if fault := request.fault():
            warn(f"Офлайн-модель: настоящий провайдер отклонит этот запрос: {fault}.")
        rule, answer = rules.respond(request)
        calls = [
            ToolCall(name=name, args=args, id=f"call_{len(request.messages)}_{number}")
            for number, (name, args) in enumerate(answer.calls, start=1)
        ]
        message = AIMessage(self._until_stop(answer.text, request), tool_calls=calls)
        finish_reason = "tool_calls" if calls else "stop"
        before_the_remark = max(len(answer.text) - answer.unbilled, 0)
        billed = message.text[:before_the_remark]
        output_tokens = estimate([AIMessage(billed, tool_calls=calls)])
        if limit := request.options.get("max_tokens") or self.max_tokens:
            room = limit * CHARS_PER_TOKEN
            output_tokens = min(output_tokens, limit)
            if len(as_json(answer.calls) if calls else message.text) > room:
                message = AIMessage(LABEL if calls else message.text[:room])
                finish_reason, output_tokens, answer.guesses = "length", limit, []
        for guess in answer.guesses:
            tell = say if answer.calls else warn  # each call gets its line, a repeated one too
            tell(f"Офлайн-модель: {one_line(guess)}.")

        input_tokens = estimate(request.messages, request.options.get("tools") or [])
        message.usage_metadata = usage(input_tokens, output_tokens)
        message.response_metadata = {
            "model_name": self._name_in_answers(request),
            "finish_reason": finish_reason,
            "simulation": {
                "rule": rule,
                "ignored": list(dict.fromkeys(request.prompt_sentences)),
                "guessed": answer.guesses,
            },
        }
        return message

    def _until_stop(self, text: str, request: OfflineRequest) -> str:
        markers = request.options.get("stop") or self.stop or []
        if isinstance(markers, str):
            markers = [markers]
        for marker in filter(None, markers):
            text = text.partition(marker)[0]
        return text

    def _name_in_answers(self, request: OfflineRequest) -> str:
        name = request.options.get("model") or self.model_name
        return MODEL_NAME if name in (MODEL_NAME, "offline") else f"{MODEL_NAME}:{name}"


def usage(sent: int, received: int) -> UsageMetadata:
    return UsageMetadata(input_tokens=sent, output_tokens=received, total_tokens=sent + received)


def offline_model(
    settings: Settings, model_name: str | None = None, **options: object
) -> OfflineModel:
    """Build the model, and say that it is simulated."""
    warn(NOTICE)
    return OfflineModel.build(model_name, **settings.with_token_limit(options))
