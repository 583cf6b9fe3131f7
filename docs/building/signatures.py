"""Shows our signatures in the API reference as callers see them."""

import griffe


class Signatures(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        self.fit(pkg)

    def fit(self, item: griffe.Object) -> None:
        if isinstance(item, griffe.Function):
            for function in [item, *(item.overloads or [])]:
                spell_out_options(function)
        for name, member in list(item.members.items()):
            if member.is_alias:
                continue
            self.fit(member)
            if is_cached_property(member):
                item.set_member(name, as_property(member))


def is_cached_property(item: griffe.Object) -> bool:
    """Griffe knows the standard library's, but takes ours for a method."""
    decorators = item.decorators if isinstance(item, griffe.Function) else []
    return any(str(each.value) == "cached_property" for each in decorators)


def as_property(method: griffe.Function) -> griffe.Attribute:
    attribute = griffe.Attribute(method.name, lineno=method.lineno, docstring=method.docstring)
    attribute.labels.add("property")
    return attribute


def spell_out_options(function: griffe.Function) -> None:
    """Shows `**options: Unpack[SomeOptions]` as the keyword-only options that it stands for."""
    for parameter in list(function.parameters):
        if str(parameter.annotation).startswith("Unpack["):
            options = function.modules_collection[parameter.annotation.slice.canonical_path]
            del function.parameters[parameter.name]
            for name in sorted(options.attributes):
                kind = griffe.ParameterKind.keyword_only
                function.parameters.add(griffe.Parameter(name, kind=kind, default="None"))
