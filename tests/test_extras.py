"""The core's public names load without any extra, which is asked for only when it is used."""

import subprocess
import sys

WITHOUT_EXTRAS = """
import sys
extras = "cv2 fontTools langchain langchain_core llama_index matplotlib mcp onnx onnxruntime pillow_heif"
sys.modules.update(dict.fromkeys([*extras.split(), "pyarrow", "rapidocr", "ray", "sentence_transformers"]))

import ce_core
from ce_core import *

help(ce_core)
try:
    read_on_ray(Pipeline, [], "out", actors=1)
except MissingExtraError as error:
    print(error)
"""


def test_help_and_a_star_import_need_no_extra():
    ended = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert "read_on_ray(factory" in ended.stdout and ended.stdout.endswith('pip install ".[ray]"\n')
