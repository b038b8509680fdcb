"""The checks of `make lint-docs`."""

import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from weftgrade.staff import lint_docs


class Docs(unittest.TestCase):
    def page(self, text, name="page.md"):
        path = Path(self.folder.name, name)
        path.write_text(text)
        return path

    def setUp(self):
        self.folder = TemporaryDirectory()
        self.addCleanup(self.folder.cleanup)

    def test_links_need_their_file_and_heading(self):
        self.page("# The `weft_run` call: why?\n```sh\n# a comment\n```\n", "other.md")
        page = self.page(
            "# Top\n[a](other.md#the-weft_run-call-why) [b](#top) [c](https://example.org/x)\n"
            "`table[i](x)` [d](gone.md) [e](other.md#a-comment)\n"
        )
        self.assertEqual(
            list(lint_docs.broken_links(page)),
            ["the link to gone.md leads nowhere", "other.md has no heading #a-comment"],
        )

    def test_names_must_exist(self):
        page = self.page("`weft_go(fn)`, `weft_gone`, `weft_hooks.c` and the prefix `weft__`")
        self.assertEqual(
            list(lint_docs.unknown_names(page, {"weft_go"})), ["weft_gone is not in the sources"]
        )

    def test_only_complete_examples_are_built(self):
        good = "```c\nint main(void) { return 0; }\n```\n```c\na fragment\n```\n"
        self.assertEqual(list(lint_docs.broken_examples(self.page(good), [])), [])
        bad = "```c\nint missing(void);\nint main(void) { return missing(); }\n```\n"
        (problem,) = lint_docs.broken_examples(self.page(bad), [])
        self.assertIn("missing", problem)
