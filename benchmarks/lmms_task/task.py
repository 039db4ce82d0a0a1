"""The cases as an lmms-eval task.

Run as a script, this is lmms-eval with the two changes without which its `huggingface` model cannot run SmolVLM2. It
gets the model with its head, in the data type that DTYPE names, and passes no empty lists of images and sounds.
Its replies are also begun as ours are, so that the prompts are the same.
"""

import os


def doc_to_visual(doc):
    return [doc["video"]]


if __name__ == "__main__":
    from lmms_eval.__main__ import cli_evaluate
    from transformers import AutoModel, AutoModelForImageTextToText, SmolVLMProcessor

    def whole_model(name, **options):
        return AutoModelForImageTextToText.from_pretrained(name, **options | {"torch_dtype": os.environ["DTYPE"]})

    AutoModel.from_pretrained = whole_model
    process = SmolVLMProcessor.__call__

    def prefilled(self, text, videos, images, audios, **options):
        return process(self, text=[f"{each} Answer:" for each in text], videos=videos, **options)

    SmolVLMProcessor.__call__ = prefilled
    cli_evaluate()
