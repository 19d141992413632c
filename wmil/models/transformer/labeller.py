"""Ask an instruction-tuned language model whether passages are negative, neutral or positive."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.activations import NewGELUActivation

from wmil.errors import SettingsError
from wmil.features.pieces import as_rows, batches_of_one_length
from wmil.models.devices import best_device, fast_dtype
from wmil.models.transformer.encoder import load_whole

QUESTION = "Review: {}\nSentiment (positive, negative or neutral):"
ANSWERS = ("negative", "neutral", "positive")
PIECES_AT_ONCE = 1024
LONGEST = 400  # in characters; the rest of a passage is left out

# Every model leans to some answers whatever it is asked. These synthetic facts measure how much.
_PLAIN_FACTS = (
    "We went there on a Tuesday evening.",
    "I ordered the chicken and my friend had the soup.",
    "It is on the corner of Main Street.",
    "I bought this in March.",
    "There were four of us.",
    "The menu has pasta, fish and salads.",
    "We stayed for three nights.",
    "It comes in a box with a cable.",
    "The story is set in London.",
    "They open at ten.",
    "My sister had booked it.",
    "You pay at the counter.",
    "Our room was on the fifth floor.",
    "I use it for work.",
    "Then we asked for the bill.",
    "This was my second visit.",
)


class Labeller:
    """An encoder-decoder such as FLAN-T5, or a decoder that is given the question as plain text."""

    def __init__(self, folder: Path) -> None:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        self._is_decoder = not config.is_encoder_decoder
        loader = AutoModelForCausalLM if self._is_decoder else AutoModelForSeq2SeqLM
        model = load_whole(loader, folder, fast_dtype())
        for module in model.modules():  # the same function in one operation, and not in eight
            if isinstance(getattr(module, "act", None), NewGELUActivation):
                module.act = torch.nn.GELU("tanh")
        self._model = model.to(best_device()).eval()
        self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        words = [" " * self._is_decoder + word for word in ANSWERS]
        self._answers = [
            ids[0] for ids in self._tokenizer(words, add_special_tokens=False).input_ids
        ]
        if len(set(self._answers)) < len(ANSWERS) or not self._model.can_generate():
            raise SettingsError(f"it cannot answer with the words {', '.join(ANSWERS)}")
        self._leaning = self._logits(list(_PLAIN_FACTS)).mean(axis=0)

    @torch.inference_mode()
    def _logits(self, passages: list[str]) -> np.ndarray:
        questions = self._tokenizer(
            [QUESTION.format(text[:LONGEST]) for text in passages]
        ).input_ids
        rows = as_rows(questions, np.array([0, len(passages)]))
        logits = np.empty((len(passages), len(ANSWERS)), np.float32)
        for numbers, pieces in batches_of_one_length(rows, PIECES_AT_ONCE):
            inputs = {"input_ids": torch.from_numpy(pieces).to(best_device())}
            if not self._is_decoder:
                first = self._model.config.decoder_start_token_id
                inputs["decoder_input_ids"] = torch.full_like(inputs["input_ids"][:, :1], first)
            found = self._model(**inputs, use_cache=False).logits[:, -1, self._answers]
            logits[numbers] = found.float().cpu().numpy()
        return logits

    def ask(self, passages: list[str]) -> np.ndarray:
        """Return the logits of the three answers, less those that a plain fact gets."""
        return self._logits(passages) - self._leaning
