"""Write the last section of model-file.md from the types: `python docs/make_schema.py`."""

import json
from pathlib import Path

from msgspec import inspect as types

from bayespac.estimator.model_file.schema import Description

PAGE = Path(__file__).with_name("model-file.md")
_HEADER = "| Object | Fields |\n|---|---|\n"
_PLAIN = {
    types.AnyType: "any",
    types.BoolType: "bool",
    types.FloatType: "float",
    types.IntType: "int",
    types.NoneType: "null",
    types.StrType: "text",
}


def page() -> str:
    rows: dict[str, str] = {}
    _spell(types.type_info(Description), rows)
    introduction = PAGE.read_text(encoding="utf-8").partition(_HEADER)[0]
    return introduction + _HEADER + "".join(f"| {name} | {row} |\n" for name, row in rows.items())


def _spell(kind: types.Type, rows: dict[str, str]) -> str:
    """Return a type in words, and add a row for each object within it."""
    match kind:
        case types.StructType() | types.DataclassType():
            if (name := kind.cls.__name__) not in rows:
                rows[name] = ""  # so that it stands above its parts
                tag = [f'`kind` "{kind.tag}"'] if getattr(kind, "tag", None) else []
                fields = (f"`{f.encode_name}` {_spell(f.type, rows)}" for f in kind.fields)
                rows[name] = "; ".join([*tag, *fields])
            return name
        case types.UnionType():
            return " or ".join(_spell(choice, rows) for choice in kind.types)
        case types.LiteralType():
            return " or ".join(map(json.dumps, kind.values))
        case types.ListType() | types.VarTupleType():
            return f"[{_spell(kind.item_type, rows)}, …]"
        case types.TupleType():
            return f"[{', '.join(_spell(item, rows) for item in kind.item_types)}]"
        case types.DictType():
            return f"{{name: {_spell(kind.value_type, rows)}}}"
    return _PLAIN[type(kind)]


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
