"""What a caller asks of a writer."""

from collections.abc import Set
from dataclasses import dataclass, field

from twodelta._codecs.container import Container
from twodelta._codecs.encoding import EncodingOptions
from twodelta._model.annotations import Annotations
from twodelta._store import containers
from twodelta.errors import OptionError


@dataclass(frozen=True)
class WriterSettings:
    container: str | None = None  # by default the suffix decides, or a resumed file's content
    encoding: EncodingOptions = field(default_factory=EncodingOptions)
    annotations: Annotations = field(default_factory=Annotations)  # known before the first plan

    def check_suits(self, container: Container, more_kinds: Set[str] = frozenset()) -> None:
        """Refuse the options and annotations that the container has no place for."""
        kinds = self.annotations.kinds() | more_kinds
        unwanted = (self.encoding.given().keys() - container.options) | (kinds - container.holds)
        if unwanted:
            name = min(unwanted)
            raise OptionError(
                f"{container.title.capitalize()} has no place for {name}=. "
                f"{containers.advice_for(name)}"
            )
