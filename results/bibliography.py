"""Writes book/bibliography.md from book/references.bib, as plain Markdown for a notebook's citations to open."""

from pybtex.database import parse_file
from pybtex.richtext import Text

from instability.machine.files import write_text
from instability.machine.layout import project_root

BOOK = project_root() / "book"


def bibliography_page():
    lines = ["# Bibliography", "<!-- results/bibliography.py writes this from references.bib. -->"]
    for key, entry in sorted(parse_file(BOOK / "references.bib").entries.items()):
        fields = dict(entry.fields)
        names = [
            " ".join([*p.bibtex_first_names, *p.prelast_names, *p.last_names])
            for p in entry.persons["author"]
        ]
        authors = ", ".join(names).replace(", others", " and others")
        title, year = fields.pop("title"), fields.pop("year")
        text = Text.from_latex(f"**{title}**<br>{authors} ({year}). {', '.join(fields.values())}.")
        lines.append(f'<a id="{key}"></a>{text}')
    return "\n\n".join(lines) + "\n"


if __name__ == "__main__":
    write_text(BOOK / "bibliography.md", bibliography_page())
