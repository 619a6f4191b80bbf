"""Writing the Rust that makes a value of one of a file's own structs and enums wrong."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from liza.languages.faults.nodes import named_children, preceding, text_of_field

if TYPE_CHECKING:
    from ast_grep_py import SgNode


def attributes_of(item: "SgNode") -> str:
    before = preceding(item, ("attribute_item", "line_comment", "block_comment"))
    return " ".join(node.text() for node in before if node.kind() == "attribute_item")


def implementations(root: "SgNode") -> Iterator[str]:
    """One of the helper's trait `Wrong` for each type. Only in their own file are private fields within reach."""
    for item in root.children():
        if item.kind() not in ("struct_item", "enum_item") or re.search(r"cfg\(|packed", attributes_of(item)):
            continue
        parameters = text_of_field(item, "type_parameters")
        body = item.field("body")
        has_only_lifetimes = re.fullmatch(r"(<('\w+,? ?)+>)?", parameters)
        if body is None or not has_only_lifetimes or "cfg(" in body.text():
            continue
        name = f"super::{text_of_field(item, 'name')}"
        steps = _alter_fields(body) if item.kind() == "struct_item" else _alter_variants(name, body)
        yield f"impl{parameters} Wrong for {name}{parameters} {{ fn wrong(&mut self) -> Effect {{ {steps} }} }}"


def _alter_fields(body: "SgNode") -> str:
    return _alter_all(f"&mut self.{name}" for name in _field_names(body))


def _field_names(body: "SgNode") -> list[str]:
    """Those of a tuple are numbers."""
    if body.kind() == "field_declaration_list":
        return [text_of_field(field, "name") for field in body.children() if field.kind() == "field_declaration"]
    return [str(index) for index, _ in enumerate(body.field_children("type"))]


def _alter_all(places: Iterable[str]) -> str:
    return "Effect::Opaque" + "".join(f".max(Value({place}).alter())" for place in places)


def _alter_variants(name: str, body: "SgNode") -> str:
    """A variant with data keeps its kind. One without becomes the next such."""
    variants = [node for node in named_children(body) if node.kind() == "enum_variant"]
    plain = [f"{name}::{text_of_field(variant, 'name')}" for variant in variants if not variant.field("body")]
    arms = []
    if len(plain) > 1:
        for variant_name, following in zip(plain, [*plain[1:], plain[0]], strict=True):
            arms.append(f"{variant_name} => {{ *self = {following}; Effect::Altered }}")
    for variant in variants:
        data = variant.field("body")
        if data is None:
            continue
        fields = _field_names(data)
        pattern = ", ".join(f"{field}: ref mut part{index}" for index, field in enumerate(fields))
        steps = _alter_all(f"part{index}" for index in range(len(fields)))
        arms.append(f"{name}::{text_of_field(variant, 'name')} {{ {pattern} }} => {steps}")
    return f"match *self {{ {', '.join([*arms, '_ => Effect::Opaque'])} }}"
