"""Shows our cached properties in the API reference as callers see them."""

import griffe


class Signatures(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        self.fit(pkg)

    def fit(self, item: griffe.Object) -> None:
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
