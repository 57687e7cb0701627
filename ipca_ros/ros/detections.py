"""Objects as vision_msgs. Imported only where that package is installed."""

from std_msgs.msg import Header
from vision_msgs import msg

from ipca_ros.cloud import Instance
from ipca_ros.io.messages import Answer, Messages, Topic


def _detection(messages: Messages, header: Header, each: Instance) -> msg.Detection3D:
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


def _detections(messages: Messages, answer: Answer) -> msg.Detection3DArray:
    found = [_detection(messages, answer.header, each) for each in answer.objects]
    return msg.Detection3DArray(header=answer.header, detections=found)


def _labels(messages: Messages, answer: Answer) -> msg.LabelInfo:
    """What the labelled cloud's `label` field indexes."""
    names = [msg.VisionClass(class_id=n, class_name=name) for n, name in enumerate(answer.classes)]
    return msg.LabelInfo(header=answer.header, class_map=names, threshold=answer.min_score)


TOPICS = (
    Topic("detections", "vision_msgs/Detection3DArray", _detections),
    Topic("label_info", "vision_msgs/LabelInfo", _labels),
)
