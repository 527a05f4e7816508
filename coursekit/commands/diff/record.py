"""`--record`: a live run, and then a replay as CI will make it, which must prove the answers."""

from dataclasses import replace

from coursekit.base.private import hide_private
from coursekit.commands.diff.check import Case, exactly, failure
from coursekit.commands.diff.replayed import Replayed
from coursekit.commands.diff.result import Draft, Result, Status
from coursekit.commands.diff.runs import run
from coursekit.commands.diff.varying import as_output, shown_lines, with_wildcards
from coursekit.harness.patches import threads_in_order
from coursekit.harness.recorder import recording
from coursekit.offline.recording import ScriptAnswers

# Seconds: enough for a thread to send its request first, while the threads still run side by side.
HEAD_START = 0.03
EMPTY = "the model gave an answer with no text and no call; raise MODEL_MAX_TOKENS"
CUT = "an answer was cut short by the token limit, and is recorded so; see MODEL_MAX_TOKENS"


def run_live(empty: ScriptAnswers, case: Case) -> Result:
    with recording(empty) as session, threads_in_order(HEAD_START):
        seen = run(case.script.workspace, None)
    if seen.outcome.exit_code:
        return failure(case, seen)
    if session.has_failures:
        return _not_recorded(case, "one of its requests failed")
    if session.has_empty_answer:
        return _not_recorded(case, EMPTY)
    result = Result(case.script.name, Status.MATCH, warnings=list(seen.deprecations))
    if session.has_cut_answer:
        result.warnings.append(CUT)
    result.draft = Draft(case.key, session.recorded, hide_private(shown_lines(seen)))
    return result


def prove(drafts: dict[str, Draft], case: Case) -> Result:
    """Compare the blocks with what the live run and the replay both print."""
    if not (draft := drafts.get(case.key)):
        return _not_recorded(case, "its live run failed")
    replayed = Replayed(case.script.workspace, draft.recorded)
    if replayed.missed:
        why = f"a replay sends a request that the live run did not. {replayed.miss}"
        return _not_recorded(case, f"{why}\n    Keep what varies between runs out of requests.")
    if replayed.seen.outcome.exit_code:
        result = failure(case, replayed.seen)
        why = "not recorded: with no key, .env or network, its replay fails"
        return replace(result, detail=f"{why}: {result.detail}")
    if replayed.unasked:  # it took another way, so its output would be nothing but wildcards
        why = f"with no key, .env or network it leaves out {replayed.unasked} of its requests"
        return _not_recorded(case, why)

    recorded, runs = replayed.with_options(), replayed.output_of_two_runs()
    steady, true = with_wildcards(*runs), with_wildcards(*runs, draft.lines)
    confirmed = set(true)
    recorded.unlike_live = {a: b for a, b in zip(steady, true, strict=True) if a not in confirmed}
    output = as_output(true)
    result = exactly(case, replace(replayed.seen, text=output))
    result.draft = Draft(case.key, recorded, draft.lines)
    return result


def _not_recorded(case: Case, why: str) -> Result:
    return Result(case.script.name, Status.ERROR, f"not recorded: {why}")
