import runpy

import pytest

from coursekit.runner.examples import find_example

NAMES = {
    "02": "window show get_weather",
    "03": "RATES SHORT_PROMPT LONG_PROMPT run get_order_status",
    "04": "BASE Context role_prompt show_system",
    "05": "add_project_facts add_today show_blocks",
    "06": "BASE HISTORY length_aware_prompt show_system",
    "07": "INSTRUCTION QUEUES EXAMPLES WITH_EXAMPLES check_queue inject_examples",
}


@pytest.mark.parametrize("number", NAMES)
def test_a_script_has_the_names_that_the_lesson_talks_of(number):
    defined = runpy.run_path(str(find_example(number)))
    assert [name for name in NAMES[number].split() if name not in defined] == []
