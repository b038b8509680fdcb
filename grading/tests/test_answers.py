"""Splitting ANSWERS.md, in the shapes in which students hand it in."""

import re
import unittest

from checkout import TOP
from weftgrade.course.answers import Question, answers, questions

HANDED_OUT = """# Lab 9: written answers

## 1. `if` for `while`

Suppose that it *never* woke. What goes
wrong?

*Your answer here.*

## 2. Two clocks

Name a clock.

*Your answer here.*

## 3. The bill

Add it up.

*Your answer here.*
"""
STEPS = "1. A sleeps.\n2. B posts.\n3. C takes it.\n\n### 2. In detail\n\nSo."
CODE = "```sh\n# 3 is too many\n## 3. Nor this\nmake\n```"
OWN = {"1": STEPS, "2": CODE, "3": "    42 * 2"}


def filled(*own):
    text = HANDED_OUT
    for answer in own:
        text = text.replace("*Your answer here.*", answer, 1)
    return text


class Answers(unittest.TestCase):
    def split(self, text):
        return list(answers(HANDED_OUT, text).values())

    def test_questions(self):
        self.assertEqual(questions(HANDED_OUT)[1], Question("2", "Two clocks", "Name a clock."))
        self.assertEqual(questions(""), [])

    def test_the_form_makes_no_difference(self):
        forms = {
            "as it is": lambda text: text,
            "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
            "pasted": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
            "wrapped": lambda text: text.replace("goes\n", "goes ").replace("that it", "that\nit"),
            "formatted": lambda text: re.sub(r"\*(never|Your answer here.)\*", r"_\1_", text),
            "quoted": lambda text: re.sub(r"(?m)^(Suppose|wrong|Name)", r"> \1", text),
            "no prompts": lambda text: re.sub(r"(?s)Suppose.*wrong\?|Name a clock.", "", text),
            "half a prompt": lambda text: text.replace("What goes\nwrong?", ""),
            "levels": lambda text: re.sub(r"(?m)^## (\d. [`T])", r"#### \1", text),
            "bold": lambda text: re.sub(r"(?m)^## (\d. [`T].*)", r"**\1**", text),
            "underlined": lambda text: re.sub(r"(?m)^## (\d. [`T].*)", r"\1\n---", text),
            "no titles": lambda text: re.sub(r"(?m)^## (\d). [`T].*", r"## Question \1", text),
            "no numbers": lambda text: re.sub(r"(?m)^## \d. ([`T])", r"## \1", text),
            "a heading gone": lambda text: text.replace("## 3. The bill", ""),
        }
        for name, form in forms.items():
            with self.subTest(name):
                self.assertEqual(answers(HANDED_OUT, form(filled(*OWN.values()))), OWN)
                self.assertEqual(self.split(form(HANDED_OUT)), ["", "", ""])

    def test_no_text_is_lost(self):
        kept = HANDED_OUT.replace("here.*", "here.* Mine.", 1) + "\nThanks!\n"
        self.assertEqual(self.split("Ada\n" + kept), ["Ada\n\nMine.", "", "Thanks!"])
        self.assertEqual(self.split("Just prose."), ["Just prose.", "", ""])
        self.assertEqual(self.split("## 2. It is UTC\nI think."), ["", "It is UTC\n\nI think.", ""])
        self.assertEqual(self.split("1. a\n2) b\n\n3. c"), ["a", "b", "c"])
        self.assertEqual(self.split("Q3: c\n1. d\nQ1: a"), ["a", "", "c\n1. d"])

    def test_a_new_title_is_no_answer(self):
        self.assertEqual(self.split(HANDED_OUT.replace("Two clocks", "Time")), ["", "", ""])

    def test_an_open_fence_ends_at_the_next_question(self):
        self.assertEqual(self.split(filled("```\na", "b", CODE)), ["```\na", "b", CODE])

    def test_a_file_without_headings_is_one_question(self):
        handed_out = "Why a box?\n\n*Your answer here.*\n"
        self.assertEqual(questions(handed_out), [Question("1", "", "Why a box?")])
        self.assertEqual(answers(handed_out, handed_out), {"1": ""})
        self.assertEqual(answers(handed_out, "Why a box?\n\n1. To leak."), {"1": "1. To leak."})

    def test_the_model_answers_of_the_course(self):
        marked = re.compile(r"<!-- BEGIN ANSWER -->\n(.*?)\n<!-- END ANSWER -->", re.DOTALL)
        paths = sorted(TOP.glob("*/solution/ANSWERS.md"))
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path.parent.parent.name):
                model = path.read_text()
                handed_out = marked.sub("*Your answer here.*", model)
                self.assertEqual(list(answers(handed_out, model).values()), marked.findall(model))
                self.assertEqual(set(answers(handed_out, handed_out).values()), {""})
