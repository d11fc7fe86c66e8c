"""Records `readings.jsonl` anew: the local panel and small open models read each page. It needs Tesseract.

Usage, after `make test-models`:  .venv-models/bin/python -m tests.replay.record
"""

import json
from pathlib import Path

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

import ce_core
from tests.replay import pages

MODELS = {
    "HuggingFaceTB/SmolVLM-500M-Instruct": "Transcribe all the text in this image.",
    "HuggingFaceTB/SmolVLM-256M-Instruct": "What does the text say?",
    "ibm-granite/granite-docling-258M": "Convert this page to docling.",
}
MOST_TOKENS = 240


def read_all(repository, prompt, images):
    """One batch, since on a CPU a token costs little more for thirty pages than for one."""
    processor = AutoProcessor.from_pretrained(repository, size={"longest_edge": max(pages.SIZE)})
    model = AutoModelForImageTextToText.from_pretrained(repository, dtype=torch.bfloat16)
    message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}
    chat = processor.apply_chat_template([message], add_generation_prompt=True)
    inputs = processor(text=[chat] * len(images), images=[[image.pixels] for image in images], return_tensors="pt")
    output = model.generate(**inputs.to(torch.bfloat16), max_new_tokens=MOST_TOKENS, do_sample=False, use_cache=True)
    for tokens in output[:, inputs["input_ids"].shape[1] :]:
        written = tokens[tokens != model.generation_config.pad_token_id]
        yield ce_core.Reading(processor.decode(written), "truncated" if len(written) == MOST_TOKENS else "complete")


def stored(reading):
    fields = {name: getattr(reading, name) for name in ("text", "outcome", "probabilities", "coverage")}
    return {name: value for name, value in fields.items() if value not in (None, ())}


def main():
    pixels, truths = zip(*map(pages.page, range(pages.COUNT)), strict=True)
    images = list(map(ce_core.PageImage, pixels))
    readers = ce_core.local_readers(tesseract=True)
    readings = {reader.name: [reader.read(image, "") for image in images] for reader in readers}
    readings |= {model.partition("/")[2]: list(read_all(model, prompt, images)) for model, prompt in MODELS.items()}
    with Path(__file__).with_name("readings.jsonl").open("w", encoding="utf-8") as file:
        for number, truth in enumerate(truths):
            page = {"truth": truth, "readings": {name: stored(each[number]) for name, each in readings.items()}}
            print(json.dumps(page, separators=(",", ":")), file=file)


if __name__ == "__main__":
    main()
