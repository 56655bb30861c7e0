"""The `parser` and `word_vectors` sections of params.yaml."""

from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from momentgraph.utils.settings import Settings


class ParserSettings(Settings):
    """The parser that gives the frames. Lemmas and pairs always come from spaCy, so splits do not move."""

    name: Literal["spacy", "srl-bert", "allennlp"] = "spacy"
    weights: Path | None = None  # AllenNLP's SRL archive

    @model_validator(mode="after")
    def _weights_are_used(self) -> Self:
        if self.name == "spacy" and self.weights:
            raise ValueError("the spacy parser takes no weights; set name to srl-bert or allennlp")
        return self


class WordVectorSettings(Settings):
    name: Literal["spacy", "glove", "encoder"] = "spacy"
    weights: Path | None = None  # GloVe's text or zip file
    encoder: str | None = None  # an entry of `extractors` that encodes text

    @model_validator(mode="after")
    def _fields_fit_the_name(self) -> Self:
        if (self.name == "encoder") != (self.encoder is not None):
            raise ValueError("for a text encoder, set both `name: encoder` and `encoder: EXTRACTOR`")
        if self.weights and self.name != "glove":
            raise ValueError(f"{self.name} word vectors take no weights; set name to glove")
        return self

    @property
    def label(self) -> str:
        """What tables call these vectors."""
        if self.name == "glove":
            return f"GloVe ({self.weights.name})" if self.weights else "GloVe"
        if self.name == "encoder":
            return f"the text encoder of {self.encoder}"
        return "spaCy en_core_web_lg (a stand-in for GloVe)"
