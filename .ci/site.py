"""MkDocs hooks that bring the README and the examples, which lie outside docs/, into the site."""

from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
OUTSIDE = {"index.md": "README.md"} | {
    name: name for name in ("CHANGELOG.md", "CONTRIBUTING.md", "LICENSE")
}


def on_files(files, config):
    examples = [f"examples/{path.name}" for path in ROOT.glob("examples/*.*")]
    for name, source in (OUTSIDE | {name: name for name in examples}).items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))


def on_page_markdown(markdown, page, **_):
    for opening in ("](", 'src="'):
        markdown = markdown.replace(f"{opening}docs/", opening).replace(f"{opening}../", opening)
    return markdown.replace("](README.md", "](index.md")
