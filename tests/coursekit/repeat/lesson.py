"""A lesson of one example, which the tests record and edit."""

from pathlib import Path

OPENING = """\
import asyncio, datetime, json, os, time, uuid
from course_model import build_model
from langchain.agents import create_agent
from pydantic import BaseModel, Field
model = build_model()
"""
LESSON, ANSWERS = Path("урок.md"), Path("урок.md.answers.json")
UNCHANGED = ("", "")  # as an edit


def output():
    block = LESSON.read_text("utf-8").partition("# Вывод:\n")[2]
    return [line[2:] for line in block.strip().splitlines()]


def edit(old, new):
    text = LESSON.read_text("utf-8")
    assert old in text
    LESSON.write_text(text.replace(old, new, 1), "utf-8")
