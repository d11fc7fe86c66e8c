"""The page's script modules as one script, since a single file can import nothing."""

import re
from importlib.resources import files

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.M)


def bundled_script() -> str:
    """Each module after those that it imports. They share one scope then, so no two may declare the same name."""
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in modules:
            source = (files(__package__) / "assets" / "script" / name).read_text(encoding="utf-8")
            for imported in _IMPORT.findall(source):
                add(imported)
            modules[name] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))

    add("main.js")
    return "\n".join(modules.values())
