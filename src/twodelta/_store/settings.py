"""What a caller asks of a writer."""

from collections.abc import Callable
from dataclasses import dataclass, field

from twodelta._codecs.container import Container
from twodelta._codecs.encoding import EncodingOptions
from twodelta._model.annotations import Annotations
from twodelta._store import containers
from twodelta.errors import OptionError


@dataclass(frozen=True)
class Additions:
    """Annotations that are made to fit a file's others, which a resumed one brings itself."""

    kinds: frozenset[str] = frozenset()
    make: Callable[[Annotations], Annotations] = lambda _: Annotations()


@dataclass(frozen=True)
class WriterSettings:
    container: str | None = None  # by default the suffix decides, or a resumed file's content
    encoding: EncodingOptions = field(default_factory=EncodingOptions)
    annotations: Annotations = field(default_factory=Annotations)  # known before the first plan
    additions: Additions = field(default_factory=Additions)

    def check_suits(self, container: Container) -> None:
        """Refuse the options and annotations that the container has no place for."""
        options = {name for name, value in self.encoding.items() if value is not None}
        kinds = self.annotations.kinds() | self.additions.kinds
        unwanted = (options - container.options) | (kinds - container.holds)
        if unwanted:
            name = min(unwanted)
            raise OptionError(
                f"{container.title.capitalize()} has no place for {name}=. "
                f"{containers.advice_for(name)}"
            )
