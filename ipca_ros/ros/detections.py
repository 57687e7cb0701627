"""Objects as vision_msgs. Imported only where that package is installed."""

from collections.abc import Sequence

from std_msgs.msg import Header
from vision_msgs import msg

from ipca_ros.cloud import Instance
from ipca_ros.ros.messages import messages

TOPICS = {"detections": msg.Detection3DArray, "label_info": msg.LabelInfo}


def _detection(header: Header, each: Instance) -> msg.Detection3D:
    pose = messages.pose(each)
    results = [
        msg.ObjectHypothesisWithPose(
            hypothesis=msg.ObjectHypothesis(class_id=h.label, score=h.score)
        )
        for h in each.hypotheses
    ]
    for result in results:
        result.pose.pose = pose
    box = msg.BoundingBox3D(center=pose, size=messages.size(each))
    return msg.Detection3D(header=header, results=results, bbox=box, id=str(each.id))


def detections(header: Header, objects: Sequence[Instance]) -> msg.Detection3DArray:
    return msg.Detection3DArray(header=header, detections=[_detection(header, o) for o in objects])


def labels(header: Header, classes: Sequence[str], min_score: float) -> msg.LabelInfo:
    """What the labelled cloud's `label` field indexes."""
    names = [msg.VisionClass(class_id=n, class_name=name) for n, name in enumerate(classes)]
    return msg.LabelInfo(header=header, class_map=names, threshold=min_score)
