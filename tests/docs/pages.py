"""The project's Markdown pages, as their blocks, inline code, links and anchors."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
_PLACES = ("*.md", "docs/**/*.md", "plugins/*/*.md", "plugins/*/docs/*.md", "examples/**/README.md")
_RUN, _SHOWN = ("sh", "python"), ("csv", "json", "text", "toml")


@dataclass
class CodeBlock:
    """A fenced block, with what the `<!-- ci: ... -->` lines before it say."""

    language: str = ""
    text: str = ""
    line: int = 0
    given: list[str] = field(default_factory=list)
    file: str = ""
    swaps: list[tuple[str, str]] = field(default_factory=list)
    parse_only: bool = False

    def mark(self, words):
        if found := re.fullmatch(r"given (.+)", words):
            self.given += found[1].split()
        elif found := re.fullmatch(r"file (\S+)", words):
            self.file = found[1]
        elif found := re.fullmatch(r'replace "(.+)" with "(.*)", because .+', words):
            self.swaps.append((found[1], found[2]))
        elif re.fullmatch(r"parse only, because .+", words):
            self.parse_only = True
        else:
            raise ValueError(f"CONTRIBUTING.md has no mark like {words!r}")

    @property
    def source(self):
        text = self.text
        for old, new in self.swaps:
            assert old in text, f"the block has no {old!r} to replace"
            text = text.replace(old, new)
        return text


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.relative_to(ROOT).as_posix()
        self.tokens = MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
        self.inline = [child for token in self.tokens for child in token.children or ()]

    def blocks(self):
        block = CodeBlock()
        for token in self.tokens:
            if token.type == "html_block":
                for words in re.findall(r"<!-- ci: (.*?) -->", " ".join(token.content.split())):
                    block.mark(words)
            elif token.type == "fence":
                block.language, block.text, block.line = token.info, token.content, token.map[0] + 1
                where = f"{self.name}:{block.line}"
                assert block.language in _RUN + _SHOWN or block.file, f"{where}: name its language"
                hidden = block.language == "text" and block.text.startswith("pam ")
                assert not hidden, f"{where}: a command belongs in an sh block"
                yield block
                block = CodeBlock()
            else:
                assert block == CodeBlock(), f"{self.name}: a ci mark stands before no block"

    def code(self):
        return [token.content for token in self.inline if token.type == "code_inline"]

    def links(self):
        return [t.attrs[key] for t in self.inline for key in ("href", "src") if key in t.attrs]

    def anchors(self):
        """As GitHub makes them from the headings."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        headings = [text.content.lower() for start, text in pairs if start.type == "heading_open"]
        return {re.sub(r"[^\w\- ]", "", heading).replace(" ", "-") for heading in headings}


PAGES = [Page(path) for place in _PLACES for path in sorted(ROOT.glob(place))]
