import torch
from helpers import TINY

from ipca_ros.method.model.ipca import IPCA
from ipca_ros.method.pipeline import predict
from ipca_ros.training.data import make_batch


@torch.no_grad()
def test_new_classes_leave_the_old_outputs_as_they_were(room):
    model, scene = IPCA(TINY).eval(), make_batch([room], TINY).scene
    grown = model.with_classes(["chair", "forklift"]).eval()
    assert grown.config.classes == (*TINY.classes, "forklift")
    before, after = (predict(each, scene, proposing=False) for each in (model, grown))
    torch.testing.assert_close(after.part_logits[:, :-1], before.part_logits)
    any_object = TINY.classes.index("object")
    torch.testing.assert_close(after.part_logits[:, -1], before.part_logits[:, any_object])
    torch.testing.assert_close(after.offsets, before.offsets)
