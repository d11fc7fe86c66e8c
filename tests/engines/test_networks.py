import numpy as np
import onnx
import onnxruntime

from ce_core import local_readers
from ce_core.engines import networks
from ce_core.engines.lines import LineBox, text_of
from ce_core.engines.views import LineImage, View
from ce_core.engines.weights import without_denormals
from tests.support.scans import paper, write


def test_the_detector_has_no_denormal_weights_and_sees_the_same():
    path = local_readers(tesseract=False)[0].shared.finder.detector
    model = onnx.load_from_string(without_denormals(path))
    weights = abs(np.concatenate([onnx.numpy_helper.to_array(each).ravel() for each in model.graph.initializer]))
    assert weights[weights > 0].min() >= np.finfo(np.float32).smallest_normal

    pixels = np.asarray(write(paper((320, 96)), "Total 10.60", (20, 30)).convert("RGB"))
    planes = pixels.transpose(2, 0, 1)[None, ::-1].astype(np.float32) / 127.5 - 1
    [[original]] = onnxruntime.InferenceSession(path).run(None, {"x": planes})
    assert original.max() > 0.9
    assert np.allclose(networks.load(path)(pixels), original, atol=1e-6)


def test_the_recogniser_reads_clean_print_the_same_in_integers():
    engine = local_readers(tesseract=False)[0].engine
    line = LineImage(
        np.asarray(write(paper((320, 96)), "Total 10.60", (20, 30)).convert("RGB")), LineBox(160, 45, 320, 50)
    )
    [exact], [quick] = (engine.read([line], View(is_quick=each)) for each in (False, True))
    assert text_of(quick) == text_of(exact) == "Total 10.60"
    assert [token.probability for token in quick] != [token.probability for token in exact]
