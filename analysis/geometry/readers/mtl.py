"""The material libraries of OBJ files."""

import re

from gazecast.analysis.geometry.readers.paint import Material

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
# An option of a texture: with up to three numbers, or with one word.
_OPTION = re.compile(
    rf"-(o|s|t|mm|bm|boost|texres)((?:\s+{_NUMBER}){{1,3}})\s+"
    r"|-(clamp|blendu|blendv|cc|imfchan|type|colorspace)\s+(\S+)\s+"
)


def read_mtl(text: str) -> list[Material]:
    """A texture takes the place of the colour `Kd`, which programs fill with anything from black to white."""
    materials: list[Material] = []
    for line in text.splitlines():
        match line.strip().split(maxsplit=1):
            case [keyword, *name] if keyword.lower() == "newmtl":
                materials.append(Material("".join(name)))
            case [keyword, rest] if materials and keyword.lower() == "kd":
                if len(numbers := _numbers(rest.partition("#")[0])) in (1, 3):
                    grey_or_colour = numbers * 3 if len(numbers) == 1 else numbers
                    full = 255 if max(numbers) > 1.5 else 1
                    materials[-1] = materials[-1]._replace(colour=tuple(n / full for n in grey_or_colour))
            case [keyword, rest] if materials and keyword.lower() == "map_kd":
                materials[-1] = _textured(materials[-1], rest)
    return materials


def _textured(material: Material, statement: str) -> Material:
    options = {}
    while option := _OPTION.match(statement):
        options[option[1] or option[3]] = option[2] or option[4]
        statement = statement[option.end() :]
    scale, offset = [*_numbers(options.get("s", "1")), 1.0], [*_numbers(options.get("o", "0")), 0.0]
    return material._replace(
        image=re.sub(r"(\.\w+\"?)\s+#[^.]*$", r"\1", statement),  # A comment may follow the name.
        wrap=("clamp", "clamp") if options.get("clamp") == "on" else material.wrap,
        uv_scale=(scale[0], scale[1]),
        uv_offset=(offset[0], offset[1]),
    )


def _numbers(text: str) -> list[float]:
    return [float(number.replace(",", ".")) for number in re.findall(_NUMBER, text)]
