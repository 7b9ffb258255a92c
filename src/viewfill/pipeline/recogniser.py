"""The recognition models for one job, or why it must do without them."""

from dataclasses import dataclass

from viewfill.options import Options
from viewfill.recognition import Models, ModelsUnavailable, load_models
from viewfill.recognition.models import Task


@dataclass(frozen=True)
class Recogniser:
    models: Models | None = None
    failure: str | None = None  # why models that were wanted could not be had, and the remedy

    @classmethod
    def for_job(cls, options: Options, *first_tasks: Task) -> "Recogniser":
        """The networks of `first_tasks` start opening at once, in the background."""
        if not options.recognise:
            return cls()
        try:
            models = load_models(options.models, options.progress)
        except ModelsUnavailable as error:
            return cls(failure=str(error))
        models.warm(*first_tasks)
        return cls(models)

    @classmethod
    def for_fill(cls, options: Options, references: int) -> "Recogniser":
        """Only references have strangers in them, and a preview is not worth the wait."""
        is_needed = references and options.method == "auto" and options.effort == "best"
        return cls.for_job(options, "detect") if is_needed else cls()

    @property
    def state(self) -> str:
        return "on" if self.models else "unavailable" if self.failure else "off"
